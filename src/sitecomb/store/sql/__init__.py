"""What both stores do, written once, in the SQL that `database.py` describes."""
