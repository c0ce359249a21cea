FILE = "timed.csv.gz"
