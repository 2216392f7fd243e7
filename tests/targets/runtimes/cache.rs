// A cache that never evicts, on a jemalloc that is linked in as the global allocator.
use std::alloc::{GlobalAlloc, Layout};
use std::{hint, thread, time::Duration};

#[link(name = "jemalloc_pic", kind = "static")]
extern "C" {
    fn mallocx(size: usize, flags: i32) -> *mut u8;
    fn dallocx(block: *mut u8, flags: i32);
}

struct Jemalloc;

unsafe impl GlobalAlloc for Jemalloc {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        mallocx(layout.size(), layout.align().trailing_zeros() as i32)
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        dallocx(block, 0)
    }
}

#[global_allocator]
static ALLOCATOR: Jemalloc = Jemalloc;

#[repr(transparent)]
pub struct Options(*const u8);
unsafe impl Sync for Options {}

#[export_name = "malloc_conf"]
pub static OPTIONS: Options =
    Options(b"prof:true,lg_prof_sample:0,lg_prof_interval:18,prof_prefix:cache\0".as_ptr());

#[inline(never)]
fn render_page() -> Vec<u8> {
    hint::black_box(vec![7; 4096])
}

fn main() {
    let pages: Vec<_> = (0..500).map(|_| render_page()).collect();
    println!("ready");
    while !hint::black_box(&pages).is_empty() {
        thread::sleep(Duration::from_secs(1));
    }
}
