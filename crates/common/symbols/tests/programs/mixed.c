int written_in_c_(int n) { return n + 1; }
