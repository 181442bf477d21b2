"""Using other processes: a pool for work that needs a core, and children that live long."""
