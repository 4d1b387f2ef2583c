// What the C++ files of the folder above put into the page. Times are in microseconds, and unknown is null.

/** An estimate, and the ends of its 95% interval. */
type Estimate = [middle: number, low: number, high: number];

interface CurvePoint {
  size: number;
  samples: number;
  /** The algorithm, protocol and channels. */
  choice: string | null;
  time: Estimate;
  bus_gbps: Estimate | null;
  wrong: number | null;
}

interface Curve {
  name: string;
  points: CurvePoint[];
}

interface Curves {
  source: "benchmark" | "recording";
  lines: Curve[];
  left_out: number;
}

type BudgetPart = "waiting" | "launch" | "gpu" | "proxy" | "wire" | "remainder";
type Budget = Record<`${BudgetPart}_us`, number | null> & { total_us: number };

/** Its times are null if none of its collectives was timed. */
interface RankSummary {
  rank: number;
  host: string | null;
  gpu: string | null;
  /** From 1. */
  stage: number;
  work_us: number | null;
  in_collectives_us: number | null;
  waited_us: number | null;
  kept_waiting_us: number | null;
  last_arrivals: number | null;
  exposed_us: number | null;
  lag_us: number[];
}

interface Link {
  sender: number;
  receiver: number;
  bytes: number;
  busy_us: number;
  median_step_us: number;
}

interface Summary {
  level: "ops" | "launches" | "kernels" | "steps" | null;
  world: number;
  duration: number;
  culprits: number[];
  /** Those of the culprits that are late. */
  late: number[];
  budget: Budget | null;
  communicators: { name: string; size: number; ops: number; budget: Budget }[];
  ranks: RankSummary[];
  waits: [waiter: number, last: number, time: number][];
  /** The slowest first. A large job leaves out the fastest. */
  links: Link[];
  all_links: number;
}

/** `collective` is null for work. */
type PathPart = [rank: number, from: number, to: number, collective: string | null, role: string];

interface Iterations {
  sentences: string[];
  /** In a long run, neighbours share one. */
  bars: [first: number, count: number, start: number, mean: number, longest: number][];
  first_steady: number;
  changes: number[];
  balanced_us: number | null;
  /** The last change, from which on the parts and the path are taken. */
  since: number | null;
  parts: [label: string, time: number][];
  stages: number;
  typical: number;
  path: PathPart[];
  fixes: { fix: string; saves_us: number; at_least: boolean }[];
  run_us: number;
}

type SpanKind = "queued" | "waiting" | "running" | "stuck" | "other" | "compute" | "wire" | "posted";
type Span = [kind: SpanKind, start: number, end: number, text: string];

interface Lane {
  rank: number;
  /** Empty for the lane of the rank's collectives. */
  name: string;
  remark: string | null;
  spans: Span[];
}

/** One collective and its surroundings. Times count from its first arrival. */
interface Scene {
  title: string;
  caption: string;
  /** Whether it is the place of a hang or a mismatch. */
  stopped: boolean;
  length: number;
  from: number;
  to: number;
  last_arrival: number | null;
  lanes: Lane[];
}

interface Setting {
  name: string;
  /** More than one where ranks differ. */
  values: { value: string | null; ranks: string }[];
  /** How many rarer values are left out. */
  more: number;
}

interface Settings {
  benchmark: Record<string, string>;
  ranks: Setting[];
  hosts: {
    host: string;
    ranks: string;
    offset_us: number | null;
    drift_ppm: number | null;
    error_us: number | null;
  }[];
}

interface PairLink {
  sender: number;
  receiver: number;
  bandwidth_gbps: number;
  path: string;
  /** Of its kind. */
  usual_gbps: number;
  slow: boolean;
}

interface Pairs {
  size_bytes: number;
  /** By rank. */
  hosts: string[];
  usual_within_host_gbps: number | null;
  usual_between_hosts_gbps: number | null;
  links: PairLink[];
}

interface SurveyedHost {
  host: string;
  bad: boolean;
  share: number | null;
  sets: number;
  slow: number;
  failed: number;
  days: { day: string; share: number | null }[];
  changes: { since: string; ratio: number }[];
}

interface Survey {
  hosts: SurveyedHost[];
  pairs: { hosts: string[]; runs: number; failed_runs: number; slow: boolean; share: number | null }[];
}

interface TuningChart {
  title: string;
  /** What the times are divided by. */
  against: string;
  lines: Line[];
  ranges: { least: number; most: number; choice: string }[];
}

interface Tuning {
  charts: TuningChart[];
  left_out: number;
  proof: string[][];
}

interface PageData {
  tuning?: Tuning;
  curves: Curves;
  summary: Summary | null;
  iterations?: Iterations | null;
  scenes: Scene[];
  pairs: Pairs | null;
  survey?: Survey | null;
  settings: Settings;
}
