// A Rust program with a busy thread and a waiting one.
use std::hint::black_box;

trait Digest {
    fn digest(&self, n: u64) -> u64;
}

impl Digest for [u8; 32] {
    #[inline(never)]
    fn digest(&self, n: u64) -> u64 {
        black_box(fibonacci(black_box(n))) + u64::from(self[0])
    }
}

#[inline(never)]
fn fibonacci(n: u64) -> u64 {
    if n < 2 {
        return n;
    }
    black_box(fibonacci(n - 1)) + black_box(fibonacci(n - 2))
}

fn main() {
    let worker = std::thread::spawn(|| loop {
        black_box(black_box([0u8; 32]).digest(25));
    });
    println!("ready");
    worker.join().unwrap();
}
