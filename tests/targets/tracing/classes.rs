// A leak, a list that is freed only at exit, a cache, and a site that mixes temporaries with a leak.
use std::collections::VecDeque;
use std::hint::black_box;

const REQUESTS: usize = 20_000;
const CACHE_SIZE: usize = 500;

#[inline(never)]
fn forget_reply() {
    black_box(Box::leak(Box::new([1u8; 64])));
}

#[inline(never)]
fn open_session() -> Box<[u8; 128]> {
    black_box(Box::new([2; 128]))
}

#[inline(never)]
fn render_page() -> Box<[u8; 256]> {
    black_box(Box::new([3; 256]))
}

#[inline(never)]
fn parse_request(number: usize) {
    let buffer = black_box(Box::new([4u8; 32]));
    if number % 100 == 7 {
        std::mem::forget(buffer);
    }
}

fn main() {
    let mut sessions = Vec::new();
    let mut cache = VecDeque::new();
    for number in 0..black_box(REQUESTS) {
        if number % 20 == 0 {
            forget_reply();
        }
        if number % 10 == 0 {
            sessions.push(open_session());
        }
        if cache.len() == CACHE_SIZE {
            cache.pop_front();
        }
        cache.push_back(render_page());
        parse_request(number);
    }
    println!("{} {}", sessions.len(), cache.len());
}
