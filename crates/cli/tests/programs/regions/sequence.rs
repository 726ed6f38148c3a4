use skewline_api::{Counter, Interval, Mode, mark, name_thread, pause, region, resume};

fn main() {
    name_thread("a name of more than fifteen bytes");
    let residual = Counter::new("residual", "", "solver", Mode::Absolute, Interval::Point);
    let moved = Counter::<i64>::new("moved", "B", "", Mode::Accumulated, Interval::SinceLast);
    let _outer = region("outer");
    for step in 1..=3 {
        let _inner = region("inner");
        residual.record(1.0 / f64::from(1 << step));
        moved.record(10 * step - 15);
    }
    pause();
    drop(region("unseen"));
    mark("unseen");
    moved.record(1000);
    resume();
    mark("done");
}
