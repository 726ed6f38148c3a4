mod timed;

fn main() {
    timed::repeat(|| {
        let _region = skewline_api::region("halo exchange");
        std::hint::black_box(());
    });
}
