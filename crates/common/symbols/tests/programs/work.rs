use std::hint::black_box;

#[inline(always)]
fn step(n: u64) -> u64 {
    black_box(n).wrapping_mul(31)
}

#[inline(never)]
fn run(n: u64) -> u64 {
    black_box(step(n))
}

fn main() {
    black_box(run(black_box(3)));
    black_box(step as fn(u64) -> u64);
}
