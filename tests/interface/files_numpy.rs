//! NumPy files, written by the real binary and read by real NumPy, and the other way round.

use crate::support::binary::Folder;
use crate::support::numpy::numpy;

const EVERY_TYPE: &str = "
struct pair { half h; long n; };
struct item { bool on; integer i; bits b; float f; double d; vector<float, 3> größe; array<pair, 2> pairs; };
table<item> items(rows = 3);
lattice<vector<integer, 2>, 2> grid(size = { 3, 2 });
struct { float mean = 0.5; vector<long, 2> n = { 1, -2 }; } tally;
array<pair, 2> pairs(long n) { return { { n = n }, { h = 0.1 } }; }
void init()
{
  let r = row(items);
  items.on = r == 1; items.i = -r; items.b = bits(-r); items.f = float(r) / 4; items.d = double(r) / 3;
  items.größe = vector<float, 3>(float(r), 10, 20);
  items.pairs = pairs(long(r) << 40);
  grid = cell(grid);
}";

#[test]
fn numpy_reads_what_is_saved() {
    let folder = Folder::with_program(EVERY_TYPE);
    let saves = "--save items=items.npz --save items=items.npy --save items.größe=v.npy --save grid=grid.npy \
                 --save tally=tally.npz --save grid.x*2=twice.npy --record tally.n=n.npy --record grid.y=y.npy";
    folder.run_line(&format!("--steps 4 --every 2 --backend both {saves}")).output();
    numpy(
        &folder,
        "
r = np.arange(3)
expected = {
    'on': r == 1, 'i': (-r).astype('i4'), 'b': (-r).astype('u4'), 'f': (r / 4).astype('f4'), 'd': r / 3,
    'größe': np.array([[0, 10, 20], [1, 10, 20], [2, 10, 20]], 'f4'),
    'pairs.h': np.array([[0, 0.1]] * 3, 'f2'), 'pairs.n': np.stack([r << 40, 0 * r], 1),
}
def same(a, b): assert a.dtype == b.dtype and a.shape == b.shape and (a == b).all(), (a, b)
archive, structured = np.load('items.npz'), np.load('items.npy')
assert archive.files == list(structured.dtype.names) == list(expected)
for name, value in expected.items():
    same(archive[name], value)
    same(structured[name], value)
same(np.load('v.npy', mmap_mode='r'), expected['größe'])
y, x = np.indices((2, 3), 'i4')
same(np.load('grid.npy'), np.stack([x, y], 2))
same(np.load('twice.npy'), 2 * x)
same(np.load('tally.npz')['mean'], np.float32(0.5))
same(np.load('n.npy'), np.array([[1, -2]] * 2))
same(np.load('y.npy'), np.stack([y, y]))",
    );
}

#[test]
fn any_type_byte_order_and_layout_loads() {
    let folder = Folder::with_program("struct c { vector<float, 2> v; long n; }; lattice<c, 3> grid;");
    numpy(
        &folder,
        "
v, n = np.arange(48).reshape(2, 3, 4, 2), np.arange(24).reshape(2, 3, 4) - 5
for i, (code, order) in enumerate([('<f4', 'C'), ('>f4', 'F'), ('>f8', 'C'), ('<f2', 'F'), ('u1', 'C'), ('>i2', 'F'), ('<u8', 'C')]):
    np.save(f'v{i}.npy', np.array(v, code, order=order))
    np.save(f'n{i}.npy', np.array(n, code.replace('u', 'i'), order=order))
np.savez('0.npz', v=v, n=np.asfortranarray(n), label=np.array([{}]))
np.savez_compressed('1.npz', **{'V.x': v[..., 0], 'v.y': v[..., 1], 'grid.n': n})
both = np.zeros(n.shape, np.dtype([('name', 'U3'), ('n', '>i2'), ('v', 'f8', 2)], align=True), order='F')
both['v'], both['n'] = v, n
np.save('2.npy', both)
np.savez('3.npz', both)",
    );
    let cell = |row: i32| format!(r#"{{"v":[{}.0,{}.0],"n":{}}}"#, 2 * row, 2 * row + 1, row - 5);
    let expected = format!("[4,3,2]\n[{}]\n", (0..24).map(cell).collect::<Vec<_>>().join(","));
    let columns = (0..7).map(|index| format!("grid.v=v{index}.npy --load grid.n=n{index}.npy"));
    for load in columns.chain(["0.npz", "1.npz", "2.npy", "3.npz"].map(|file| format!("grid={file}"))) {
        assert_eq!(
            folder.run_line(&format!("--load {load} --print size(grid) --print grid")).output(),
            expected,
            "{load}"
        );
    }
}

#[test]
fn nans_become_canonical_and_halves_are_rounded_once() {
    let folder = Folder::with_program("struct r { float f; half h; double d; }; table<r> t;");
    numpy(
        &folder,
        "np.savez('in.npz', f=np.array([0xffc00001, 0x80000000], 'u4').view('f4'), h=[-np.nan, 1 + 2**-11 + 2**-40],
            d=np.array([0xfff0000000000001, 1], 'u8').view('f8'))",
    );
    folder.run_line("--load t=in.npz --backend both --save t=out.npz").output();
    numpy(
        &folder,
        "
t = np.load('out.npz')
assert t['f'].view('u4').tolist() == [0x7fc00000, 0x80000000]
assert t['h'].view('u2').tolist() == [0x7e00, 0x3c01]
assert t['d'].view('u8').tolist() == [0x7ff8 << 48, 1]",
    );
}

#[test]
fn an_array_that_does_not_fit_is_refused_by_a_run_and_by_check() {
    let folder = Folder::with_program("struct r { integer n; float f; vector<float, 2> v; }; table<r> t;");
    numpy(
        &folder,
        "
for name, array in dict(big=[0, 2**31], huge=[1e39], part=[0.5], text=['a'], wave=[1j], objects=[{}], wide=np.ones((2, 3))).items():
    np.save(name, np.array(array))
np.savez('uneven', n=[1], f=[1, 2])
np.savez('other', a=[1], b=[1])
open('short.npy', 'wb').write(open('big.npy', 'rb').read()[:-1])
open('vast.npy', 'wb').write(open('big.npy', 'rb').read().replace(b'(2,), }' + b' ' * 24, b'(99999999999, 99999999999999)} '))
open('not.npy', 'w').write('n,f,and more')",
    );
    let cases = [
        ("t.n=big.npy", "2147483648, in row 1 of `t.n`, is out of range"),
        ("t.f=huge.npy", "1e39, in row 0 of `t.f`, is out of range"),
        ("t.n=part.npy", "not a whole number"),
        ("t.n=text.npy", "holds text"),
        ("t.f=wave.npy", "holds complex128"),
        ("t.f=objects.npy", "pickled"),
        ("t.v=wide.npy", "shape of (2, 3)"),
        ("t.f=wide.npy", "needs (rows,)"),
        ("t=big.npy", "--load t.n=FILE"),
        ("t=uneven.npz", "`n` has (1,), and `f` has (2,)"),
        ("t=other.npz", "none of its arrays (`a`, `b`)"),
        ("t.n=short.npy", "cut short"),
        ("t.n=vast.npy", "header is damaged"),
        ("t.n=not.npy", "not a NumPy array"),
    ];
    for (load, expected) in cases {
        let file = load.split_once('=').unwrap().1;
        folder.run_program(&["--load", load]).ends(2, &[file, expected]);
        folder.run(&["check", "program.lus", "--load", load]).ends(2, &[file, expected]);
    }
}
