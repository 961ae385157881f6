"""Read CSV files as people save them, in flat memory.

Whatever could be read in two ways raises CsvError, with the line and the flag that settles it.
"""
