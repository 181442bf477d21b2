"""What both stores do, written once. `database.py` describes the SQL, and `schema.py` the tables."""
