"""Rules about the code that a page takes from other people."""
