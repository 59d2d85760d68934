//! Runs a NEON kernel for the tests on x86-64: it goes with its data into a small program, which qemu runs.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// Where the program is loaded.
const BASE: usize = 0x40_0000;
/// The ELF header and one program header come first, and then the code that calls the kernel.
const START: usize = 128;
const DATA: usize = 512;

pub struct Code<'a> {
    /// The constants, and then the kernel.
    pub pages: &'a [u8],
    pub entry: usize,
    pub slots: usize,
}

/// Calls the kernel. For each buffer it is given the one that `owners` names.
pub fn run(code: Code, buffers: &mut [Vec<u32>], owners: &[usize], arguments: &mut [u32], end: usize) -> u64 {
    let mut image = vec![0; DATA];
    let mut add = |bytes: &[u8], alignment: usize| {
        let start = image.len().next_multiple_of(alignment);
        image.resize(start, 0);
        image.extend(bytes);
        start
    };
    let pages = add(code.pages, 64);
    // Writing to a page that holds code would make qemu translate it again.
    let (exit, slots) = (add(&[0; 8], 4096), add(&vec![0; 16 * code.slots], 16));
    let given = add(bytemuck::cast_slice(arguments), 16);
    let starts: Vec<usize> = buffers.iter().map(|words| add(bytemuck::cast_slice(words), 16)).collect();
    let addresses: Vec<u64> = owners.iter().map(|&owner| (BASE + starts[owner]) as u64).collect();
    let table = add(bytemuck::cast_slice(&addresses), 16);

    let set = |register: u32, number: usize| {
        [0xd280_0000 | (number as u32 & 0xffff) << 5 | register, 0xf2a0_0000 | (number as u32 >> 16) << 5 | register]
    };
    let (call_x9, store_x0_at_x1, system_call) = (0xd63f_0120, 0xf900_0020, 0xd400_0001);
    let start = [
        [set(0, BASE + table), set(1, BASE + given), set(2, BASE + pages), set(3, BASE + slots), set(4, end)].concat(),
        [&set(9, BASE + pages + code.entry)[..], &[call_x9], &set(1, BASE + exit), &[store_x0_at_x1]].concat(),
        // These write the data to standard output, and then end the program.
        [&set(0, 1)[..], &set(2, image.len() - exit), &set(8, 64), &[system_call]].concat(),
        [&set(0, 0)[..], &set(8, 93), &[system_call]].concat(),
    ]
    .concat();
    image[START..][..4 * start.len()].copy_from_slice(bytemuck::cast_slice(&start));
    let headers = headers(image.len());
    image[..headers.len()].copy_from_slice(&headers);

    let data = emulate(&image);
    assert_eq!(data.len(), image.len() - exit);
    let read = |start: usize, words: &mut [u32]| {
        let length = size_of_val(words);
        bytemuck::cast_slice_mut(words).copy_from_slice(&data[start - exit..][..length]);
    };
    read(given, arguments);
    starts.iter().zip(buffers).for_each(|(&start, words)| read(start, words));
    bytemuck::pod_read_unaligned(&data[..8])
}

/// The headers of a static AArch64 program that is one segment, to be read, written and run.
fn headers(length: usize) -> Vec<u8> {
    // Each is a number and its size in bytes.
    let file = [(2, 2), (183, 2), (1, 4), (BASE + START, 8), (64, 8), (0, 8), (0, 4), (64, 2), (56, 2), (1, 2), (0, 6)];
    let segment = [(1, 4), (7, 4), (0, 8), (BASE, 8), (BASE, 8), (length, 8), (length, 8), (4096, 8)];
    let fields = file.into_iter().chain(segment).flat_map(|(number, size)| number.to_le_bytes().into_iter().take(size));
    b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".iter().copied().chain(fields).collect()
}

fn emulate(image: &[u8]) -> Vec<u8> {
    let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempfile().unwrap();
    file.write_all(image).unwrap();
    let output = Command::new("qemu-aarch64").arg(file.path()).output().expect("qemu-user is installed");
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}
