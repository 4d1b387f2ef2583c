// How the run was set up, and where ranks differed.

const MOST_OPEN_HOSTS = 8;

/** @param {Setting} setting */
function settingValue({ values, more }) {
  if (values.length === 1) return values[0].value;
  const line = (/** @type {Setting["values"][number]} */ { value, ranks }) =>
    html("div", {}, value ?? html("em", {}, "not set"), html("span", { class: "aside" }, ` on ${ranks}`));
  const rest = more > 0 && html("div", { class: "aside" }, `and ${counted(more, "other value")}`);
  return html("div", {}, html("strong", {}, "Differs between ranks"), ...values.map(line), rest);
}

/** @param {Settings["hosts"]} hosts */
function hostTable(hosts) {
  const rows = hosts.map(({ host, ranks, offset_us, drift_ppm, error_us }) => [
    host,
    ranks,
    offset_us === null ? null : showTime(offset_us),
    drift_ppm === null ? null : `${showNumber(drift_ppm)} ppm`,
    error_us === null ? "not aligned" : `± ${showTime(error_us)}`,
  ]);
  if (hosts.length === 1) return table(["Host", "Ranks"], [rows[0].slice(0, 2)]);
  return table(["Host", "Ranks", "Clock offset", "Drift", "Error after alignment"], rows, 2);
}

/** @param {Settings} settings */
function settingsSection({ benchmark, ranks, hosts }) {
  const setup = Object.entries(benchmark);
  const repeated = (/** @type {Setting} */ { name, values }) =>
    values.length === 1 && values[0].value === benchmark[name];
  const own = ranks.filter((each) => !repeated(each)).map((each) => [each.name, settingValue(each)]);
  if (setup.length + own.length + hosts.length === 0) return null;
  return section(
    "settings",
    "Settings",
    "",
    html(
      "div",
      { class: "pair" },
      setup.length > 0 && figure("Of the benchmark", table(["Name", "Value"], setup)),
      own.length > 0 && figure("Of the ranks", table(["Name", "Value"], own)),
      hosts.length > 0 && hosts.length <= MOST_OPEN_HOSTS && figure("Hosts", hostTable(hosts)),
    ),
    hosts.length > MOST_OPEN_HOSTS &&
      folded(`Table of ${counted(hosts.length, "host")}`, () => hostTable(hosts)),
  );
}
