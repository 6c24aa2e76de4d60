"""Users' sheets, in and out."""
