//! Parquet files, written by pandas, pyarrow and Polars and read by the real binary, and the other way round.

use crate::support::binary::Folder;
use crate::support::numpy::frames;
use lusine_interp::{Error, Model, Program, Setup};

#[test]
fn pandas_pyarrow_and_polars_read_what_is_saved() {
    let folder = Folder::with_program(
        "struct item { bool on; integer i; long n; bits b; half h; float f; vector<double, 2> d; };
        table<item> t(rows = 200000);
        table<item> none(rows = 0);
        void init()
        {
          let r = row(t);
          t.on = r % 3 == 0; t.i = -r; t.n = long(r) << 40; t.b = bits(-r); t.h = half(r % 9);
          t.f = float(r) / float(r); t.d.y = double(r) / 3;
        }",
    );
    folder.run_line("--steps 0 --save t=t.parquet --save none=none.parquet --save t.i=i.csv.gz").output();
    frames(
        &folder,
        "
r = np.arange(200000)
expected = {
    'on': r % 3 == 0, 'i': (-r).astype('i4'), 'n': r << 40, 'b': (-r).astype('u4'), 'h': (r % 9).astype('f2'),
    'f': np.where(r, 1, np.nan).astype('f4'), 'd.x': 0.0 * r, 'd.y': r / 3,
}
assert pq.ParquetFile('t.parquet').num_row_groups == 1 + 200000 * 11 // 2**21
for read in pd.read_parquet, pq.read_table, pl.read_parquet:
    table = read('t.parquet')
    for name, value in expected.items():
        np.testing.assert_array_equal(table[name].to_numpy(), value, strict=True)
    assert read('none.parquet').shape == (0, 8)
assert pd.read_csv('i.csv.gz')['i'].tolist() == expected['i'].tolist()",
    );
    assert_eq!(folder.run_line("--steps 0 --load t=none.parquet --print count(t)").output(), "0\n");
}

#[test]
fn what_pandas_pyarrow_and_polars_write_loads() {
    let folder = Folder::with_program(
        "struct item { integer n; float x; vector<float, 2> at; bool on; }; table<item> t;
        void init()
        {
          let r = row(t);
          assert(t.n == r % 7 && t.on == (r % 2 == 0), \"n and on\");
          assert(r % 5 == 0 ? is_nan(t.x) : t.x == float(r), \"x\");
          assert(r % 11 == 0 ? is_nan(t.at.x) && is_nan(t.at.y) : t.at.x == float(r) && t.at.y == 0.5, \"at\");
        }",
    );
    frames(
        &folder,
        "
r = range(40000)
flat = {'n': [i % 7 for i in r], 'x': [float(i) if i % 5 else None for i in r], 'on': [i % 2 == 0 for i in r]}
lists = pa.table({**flat, 'at': [[i, 0.5] if i % 11 else None for i in r], 'label': ['a'] * len(r)})
structs = pa.table({**flat, 'at': [{'y': 0.5, 'x': i} if i % 11 else None for i in r]})
fixed = lists.set_column(3, 'at', lists['at'].cast(pa.list_(pa.float32(), 2)))
pq.write_table(lists, '0.parquet')
pq.write_table(lists, '1.parquet', compression='gzip', row_group_size=9001, data_page_size=999)
pq.write_table(structs, '2.parquet', compression='zstd', data_page_version='2.0', write_page_checksum=True)
pq.write_table(fixed, '3.parquet', compression='brotli', use_dictionary=False)
frame = lists.to_pandas().astype({'n': 'UInt8'})
frame.index = frame.index.to_numpy() ** 2
frame.to_parquet('4.parquet', compression='lz4')
pl.from_arrow(lists).write_parquet('5.parquet', row_group_size=7000)
pl.from_arrow(structs).write_parquet('6.parquet', compression='snappy')
pl.from_arrow(fixed).write_parquet('7.parquet')",
    );
    for file in 0..8 {
        let run = folder.run_line(&format!("--steps 0 --load t={file}.parquet --print count(t)"));
        assert_eq!(run.ends(0, &["read 15274 missing values as NaN"]).stdout, "40000\n", "{file}");
        assert!(!run.stderr.contains("index"), "{}", run.stderr);
    }
}

#[test]
fn nested_lists_load_and_columns_that_do_not_fit_are_refused() {
    let folder = Folder::with_program(
        "struct pair { long n; };
        struct r { integer n; array<vector<integer, 2>, 2> m; array<pair, 2> pairs; }; table<r> t;",
    );
    frames(
        &folder,
        "
import datetime, decimal
files = dict(
    good={'n': [1], 'm': [[[1, 2], [3, 4]]], 'pairs': [[{'n': 5}, {'n': 6}]]},
    null={'n': [1, None]}, part={'n': [0.5]}, huge={'n': pa.array([2**64 - 1], pa.uint64())}, text={'n': ['1']},
    time={'n': [datetime.datetime(2020, 1, 1)]}, money={'n': [decimal.Decimal('1.50')]}, list={'n': [[1, 2]]},
    ragged={'m': [[[1, 2], [3, 4]], [[1], [2, 3, 4]]]}, empty={'pairs': [[{'n': 5}, {'n': 6}], []]},
    other={'n': [1], 'matrix': [1]},
)
for name, columns in files.items():
    pq.write_table(pa.table(columns), name + '.parquet')",
    );
    let run = folder.run_line("--load t=good.parquet --print t");
    assert_eq!(run.output().trim(), r#"[{"n":1,"m":[[1,2],[3,4]],"pairs":[{"n":5},{"n":6}]}]"#);
    let cases = [
        ("null", "a null in row 1 of `n`"),
        ("part", "0.5, in row 0 of `n`, is not a whole number"),
        ("huge", "18446744073709551615, in row 0 of `n`, is out of range"),
        ("text", "`n` holds text"),
        ("time", "holds dates or times"),
        ("money", "holds fixed-point decimals"),
        ("list", "row 0 of `n` must have a shape of ()"),
        ("ragged", "row 1 of `m` must have a shape of (2, 2)"),
        ("empty", "row 1 of `pairs.n` must have a shape of (2,)"),
        ("other", "nothing uses its `matrix`"),
    ];
    for (file, expected) in cases {
        folder.run_line(&format!("--load t={file}.parquet")).ends(2, &[expected]);
    }
}

#[test]
fn a_damaged_file_is_an_error_and_never_a_panic() {
    const TEXT: &str = "struct r { integer n; vector<float, 2> at; }; table<r> t;";
    let (folder, program) = (Folder::with_program(TEXT), Program::from_text("t.lus", TEXT).unwrap());
    frames(
        &folder,
        "pq.write_table(pa.table({'n': [1, 2, 1] * 9, 'at': [[1.0, None], None, [2.0, 3.0]] * 9}), 'good.parquet',
            compression='none', store_schema=False)",
    );
    let (good, mut has_caught_panic) = (folder.read("good.parquet"), false);
    let setup = Setup { loads: vec![("t".to_owned(), folder.path("bad.parquet"))], ..Setup::default() };
    for (at, mask) in (0..good.len()).flat_map(|at| [0x01, 0x10, 0x80, 0xff].map(|mask| (at, mask))) {
        let mut bad = good.clone();
        bad[at] ^= mask;
        folder.write("bad.parquet", bad);
        match Model::load(&program, &setup) {
            Ok(_) => {}
            Err(Error::Input(message)) if message.contains("its parts do not agree") && !has_caught_panic => {
                has_caught_panic = true;
                assert!(!folder.run_line("--load t=bad.parquet").ends(2, &["damaged"]).stderr.contains("panicked"));
            }
            Err(error) => assert!(matches!(error, lusine_interp::Error::Input(_)), "{error}"),
        }
    }
    for length in [0, 7, good.len() / 2, good.len() - 1] {
        folder.write("bad.parquet", &good[..length]);
        folder.run_line("--load t=bad.parquet").ends(2, &["damaged or cut short"]);
    }
}
