// The data of a page, as src/page/ writes it and explains it.

import type { Plan, SelfTest } from "./plan.js";

export type Scalar = Quantity["scalar"];

export interface Page {
  title: string;
  version: string;
  source: string;
  arguments: string[];
  self_test: SelfTest;
  start: { head: string; rest: number }[];
  tables: { rows: Rows; columns: [string, Scalar][]; first_plane: number }[];
  settings: Setting[];
  read_after_start: number[];
  followers: Routine[];
  init: Routine;
  step: Routine;
  widgets: LiveWidget[];
}

export interface Routine {
  native: Plan;
  soft: Plan | null;
}

export interface Setting {
  name: string;
  scalar: Scalar;
  plane: number;
  fixed: boolean;
  is_seed: boolean;
  is_derived: boolean;
}

export type Rows = { fixed: number } | { in_plane: number };

export type LiveWidget = Widget & { sources: Source[] };

export type Source =
  | { kind: "stored"; planes: number[]; rows: Rows }
  | { kind: "sampled"; planes: number[]; slots: number }
  | { kind: "computed"; routine: Routine }
  | { kind: "constant"; words: number[] };
