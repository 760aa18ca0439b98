//! The time to build, compile, call and free one small function, beside `cranelift-jit`.
//!
//! `cargo run --release -- [ROUNDS]`. Both optimise, verify their input, use this machine's features,
//! and keep their working memory between rounds. They alternate, and the median round counts.

mod cranelift;
mod ours;

use std::time::{Duration, Instant};

/// The function: `for (x = 0; n > 0; n--) x = x * 31 + (n ^ seed); return x;`
type Hash = extern "C" fn(i64) -> i64;

const ARGUMENT: i64 = 10;
const BATCH: i64 = 100;

fn expected(seed: i64) -> i64 {
    (1..=ARGUMENT).rev().fold(0, |x: i64, n| x.wrapping_mul(31).wrapping_add(n ^ seed))
}

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).expect("a size");
    line.trim_end_matches("kB").trim().parse().expect("a number")
}

fn time(seed: i64, round: impl FnOnce(i64) -> i64) -> Duration {
    let start = Instant::now();
    assert_eq!(round(seed), expected(seed));
    start.elapsed()
}

fn main() {
    let rounds: i64 = std::env::args().nth(1).map_or(10_000, |it| it.parse().expect("a number"));
    let (mut ours, mut theirs) = (ours::Compiler::new(), cranelift::Compiler::new());
    let mut times = [Vec::new(), Vec::new()];
    for first in (0..rounds).step_by(BATCH as usize) {
        times[0].extend((first..first + BATCH).map(|seed| time(seed, |seed| ours.round(seed))));
        times[1].extend((first..first + BATCH).map(|seed| time(seed, |seed| theirs.round(seed))));
    }
    for (name, mut times) in ["farrier", "cranelift-jit"].into_iter().zip(times) {
        times.sort_unstable();
        println!("{name:14}{:8.1} µs", times[times.len() / 2].as_secs_f64() * 1e6);
    }
    let before = resident_kib();
    (0..100_000).for_each(|seed| assert_eq!(ours.round(seed), expected(seed)));
    println!(
        "100,000 more rounds of farrier: {before} KiB resident before, {} after",
        resident_kib()
    );
}
