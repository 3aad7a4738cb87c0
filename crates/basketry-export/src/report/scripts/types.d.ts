/** What `../data.rs` embeds. */
type Embedded = [Heading, EmbeddedTable[]];

interface Heading {
  source: string;
  names: string[];
  /** Null where the name is the code. */
  codes: (string | null)[];
  segments: { name: string | null; baskets: number }[];
}

/** `lhs`, `rhs`, `segment` and each of `columns` are parallel. */
interface EmbeddedTable {
  kind: "findings" | "rules" | "changes";
  sources: string[];
  settings: string[];
  order: { name: string; ascending: boolean };
  stored: number;
  passed: number;
  lhs: number[][];
  rhs: number[][];
  segment: number[];
  columns: [name: string, values: (number | string | null)[]][];
}

interface Table extends EmbeddedTable {
  rows: Row[];
  measures: Measure[];
  /** Whether a check gave every row its own count again. */
  isCheckedOnItself: boolean;
}

/** A rule, a finding or a change. */
interface Row {
  index: number;
  lhs: number[];
  rhs: number[];
  items: number[];
  segment: number;
  /** By column name. An undefined value is absent. */
  values: Record<string, number>;
}

type RangeKey = "support" | "conf" | "lift";

/** A numeric column of the table and the CSV file. */
interface Measure {
  name: string;
  label: string;
  definition?: string;
  format: (value: number) => string;
}
