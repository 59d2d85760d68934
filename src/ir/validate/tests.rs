use super::*;
use crate::ops::Op;

const ZERO: Value = Value(0);
const ROW: Value = Value(1);
const OUT: Value = Value(2);
const PLANE: Plane = Plane::State(0);

fn pass(body: Vec<Inst>, effects: Vec<Effect>) -> Inst {
    Each { rows: ZERO, capacity: 4, row: ROW, body, effects }.into()
}

fn validate(code: Vec<Inst>) -> Result<Routine, Invalid> {
    let body = [vec![Inst::Constant { word: 0, out: ZERO }], code].concat();
    Draft { body, values: 4, scratch: vec![4, 3], outputs: 0 }.validate(&[4])
}

#[test]
fn a_value_outlives_its_when() {
    let load = Inst::When { condition: ROW, body: vec![Inst::Load { plane: PLANE, row: ROW, out: OUT }] };
    validate(vec![pass(vec![load], vec![Effect::Write { plane: PLANE, value: OUT }])]).unwrap();
}

#[test]
fn each_broken_rule_is_named() {
    let load = || Inst::Load { plane: PLANE, row: ROW, out: OUT };
    let store = |value| Inst::Store { plane: PLANE, row: ZERO, value };
    let write = |plane| Effect::Write { plane, value: ROW };
    let array = || Inst::Array { words: vec![ZERO], is_variable: false, out: OUT };
    let shift = Shift { extent: [4, 1, 1], offset: [ROW, ZERO, ZERO], edges: [Edge::Wrap; 3] };
    let place = Effect::Place { plane: PLANE, row: ROW, value: OUT, keep: ROW };
    let add = Inst::Apply { op: Op::Add, arguments: [ZERO][..].into(), outs: [OUT][..].into() };
    let scan = Inst::Scan { rows: ZERO, input: Plane::Scratch(0), low: Plane::Scratch(1), high: None };
    let cases = [
        (vec![store(OUT)], "v2 is not a visible word"),
        (vec![pass(vec![load()], vec![]), store(OUT)], "v2 is not a visible word"),
        (vec![pass(vec![load(), load()], vec![])], "v2 is defined twice"),
        (vec![pass(vec![Inst::Step { out: OUT }], vec![])], "not in the outermost block"),
        (vec![add], "Add has the wrong number of words"),
        (vec![pass(vec![store(ROW)], vec![])], "must be single"),
        (vec![pass(vec![], vec![write(Plane::State(1))])], "there is no state1"),
        (vec![pass(vec![], vec![write(Plane::Scratch(1))])], "scratch1 is shorter than the pass"),
        (vec![pass(vec![], vec![write(PLANE), write(PLANE)])], "two effects"),
        (vec![pass(vec![load()], vec![place])], "places rows in it"),
        (vec![array()], "in single code"),
        (vec![pass(vec![array()], vec![Effect::Write { plane: PLANE, value: OUT }])], "v2 is not a visible word"),
        (
            vec![pass(vec![array(), Inst::StoreElement { array: OUT, index: ROW, value: ROW }], vec![])],
            "not a variable",
        ),
        (vec![pass(vec![Inst::Neighbour { row: ROW, shift, out: OUT }], vec![])], "differs from row to row"),
        (vec![scan], "differ in length"),
    ];
    for (code, expected) in cases {
        let message = validate(code).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}, not {expected}");
    }
}
