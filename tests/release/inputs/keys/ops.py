from benchgate import benchmark


@benchmark
def add():
    return int
