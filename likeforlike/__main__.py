from likeforlike.cli import run

run()
