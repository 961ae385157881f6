"""Everything that is particular to a Python process: threads, forks, exit, files and HTTP."""
