// The JSON forms of src/gpu/plan.rs and src/gpu/self_test.rs, which say what each field means.

export interface Plan {
  buffers: number[];
  state_buffers: number;
  work: number;
  state: Span[][];
  outputs: Span[][];
  shaders: string[];
  phases: Phase[];
}

export interface Span {
  buffer: number;
  start: number;
  length: number;
}

export interface Transfer {
  from: Span;
  to: Span;
}

export interface Phase {
  commands: (Dispatch | Repeat | RepeatIf)[];
  homeward: Transfer[];
}

export interface Repeat {
  kind: "repeat";
  start: number;
  turns: number;
}

export interface RepeatIf {
  kind: "repeat_if";
  start: number;
  flag: Span;
}

export interface Dispatch {
  kind: "dispatch";
  shader: number;
  replay: number | null;
  buffers: number[];
  workgroups: number;
  first_row: number;
  end_row: number;
  cost: number;
  before: Transfer[];
  after: Transfer[];
  homeward: Transfer[];
}

export interface SelfTest {
  source: string;
  workgroups: number;
  words: number[];
  case_words: number;
  probes: { name: string; word: number; expected: number[] }[];
  turns_word: number;
}
