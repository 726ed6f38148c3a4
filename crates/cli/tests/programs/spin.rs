//! Computes until it has used 200 ms of CPU time.

mod solver {
    unsafe extern "C" {
        safe fn clock() -> std::ffi::c_long;
    }

    #[inline(never)]
    pub fn iterate() {
        while clock() < 200_000 {
            for turn in 0..300_000 {
                std::hint::black_box(turn);
            }
        }
    }
}

fn main() {
    solver::iterate();
    println!("done");
}
