const byId = (id) => document.getElementById(id);
const plain = (number) => String(Number(number.toPrecision(6))).replace("-", "−");
const percent = (risk) =>
  risk < 0.001 ? "under 0.1%" : risk > 0.999 ? "over 99.9%" : `${(100 * risk).toFixed(1)}%`;
const shown = (field, value) =>
  field.usual ? `${plain(value)} ${field.unit}`.trim() : field.level_labels[field.levels.indexOf(value)] ?? value;
const element = (tag, textContent = "") => Object.assign(document.createElement(tag), { textContent });
const say = (id, text) => Object.assign(byId(id), { textContent: text, hidden: !text });

// A field's value, with what is wrong with it and whether that rules a risk out.
function read(field, written) {
  const text = written.trim().replace("−", "-"), stop = (alert) => ({ value: null, alert, stops: true });
  if (!text) return { value: null };
  if (!field.usual) return text === "other" ? stop("The model knows only the choices listed.") : { value: field.levels[text] };
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) return stop("Write this number without a comma.");
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text)) return stop("This is not a number.");
  const value = Number(text.replace(",", ".")), within = ([low, high]) => value >= low && value <= high;
  if (field.codes.includes(value)) return { value: null, alert: "In this study, that code means “not recorded”." };
  if (within(field.usual)) return { value };
  if (within(field.allowed) || (value === 0 && field.zero_is_real)) return { value, alert: "Outside the training range." };
  return stop("Far outside the training range. Check the unit.");
}

const everyTerm = (model) => [
  ...model.terms.map((term) => ({ ...term, chained: Boolean(model.imputer) })),
  ...(model.score?.model ? everyTerm(model.score.model) : []),
];
const terms = everyTerm(form), termOf = (at) => terms.find((term) => term.field === at);
const labelsWhere = (test) => fields.filter((_, at) => test(at)).map((field) => field.label).join(", ");

function update() {
  const entries = fields.map((field, at) => read(field, byId(`x${at}`).value));
  entries.forEach(({ alert, stops }, at) => {
    say(`alert${at}`, alert ?? "");
    byId(`x${at}`).setAttribute("aria-invalid", Boolean(stops));
  });
  const values = entries.map((entry) => entry.value), wrong = labelsWhere((at) => entries[at].stops);
  const empty = values.every((value) => value === null), found = wrong || empty ? null : assess(form, values);
  const needed = labelsWhere((at) => values[at] === null && !termOf(at));
  const reason = wrong ? `No risk: check ${wrong}.` : empty ? "Enter the patient’s values."
    : needed ? `No risk yet: enter ${needed}.` : "No risk: the score is undefined for these values.";
  say("no-risk", found ? "" : reason);
  byId("answer").hidden = !found;
  byId("brief").textContent = found ? show(found, entries) : reason;
}

// Fills in the answer, and returns it in one line.
function show({ risks: [risk, ...further], interval, contributions }, entries) {
  const range = interval ? `95% interval ${interval.map(percent).join(" to ")}` : "";
  say("risk", percent(risk)).dataset.value = risk;
  say("interval", range);
  byId("others").replaceChildren(...further.map((each, at) => element("li", `${others[at]}: ${percent(each)}`)));
  const outside = labelsWhere((at) => entries[at].alert && entries[at].value !== null);
  say("outside", outside && `Outside the training range, so the risk is less sure: ${outside}.`);
  const filled = fields.flatMap((_, at) => entries[at].value === null ? termOf(at) ?? [] : []);
  const guesses = filled.map(({ field, fill, chained }) =>
    `${fields[field].label} ${chained ? "from the other values" : `as ${shown(fields[field], fill)}`}`);
  const allowedFor = (term) => term.chained && terms.indexOf(term) < form.terms.length;
  const caveat = !interval || filled.every(allowedFor) ? ""
    : ` The interval does not allow for ${filled.some(allowedFor) ? "all of " : ""}these guesses.`;
  say("filled", filled.length ? `Not known, so filled in: ${guesses.join("; ")}.${caveat}` : "");
  const people = Math.round(100 * risk);
  document.querySelectorAll("#people use").forEach((each, at) => each.classList.toggle("event", at < people));
  const count = people === 0 ? "fewer than 1" : people === 100 ? "nearly all" : `about ${people}`;
  say("count", `Of 100 people like this patient, ${count} would have the event.`);
  const widest = Math.max(0.5, ...contributions.map(Math.abs));
  const reasons = contributions.map((value, at) => [value, form.terms[at]]).sort(([a], [b]) => Math.abs(b) - Math.abs(a));
  byId("reasons").replaceChildren(...reasons.map(([value, term]) => {
    const row = element("tr"), cell = element("td"), bar = element("div"), width = 50 * Math.abs(value) / widest;
    const name = term.field === null ? `The score ${term.name}`
      : fields[term.field].label + (entries[term.field].value === null ? " (filled in)" : "");
    Object.assign(bar.style, { width: `${width}%`, marginLeft: `${value < 0 ? 50 - width : 50}%`, background: value < 0 ? "#0072b2" : "#b34700" });
    cell.append(bar);
    const size = Math.abs(value).toFixed(2), sign = Number(size) ? (value < 0 ? "−" : "+") : "";
    row.append(Object.assign(element("th", name), { scope: "row" }), element("td", sign + size), cell);
    return row;
  }));
  const notes = [range, filled.length && `${filled.length} filled in`, outside && "outside the training range"];
  return [`Risk ${percent(risk)}`, ...notes.filter(Boolean)].join(" · ");
}

byId("patient").addEventListener("input", update);
byId("patient").addEventListener("reset", () => setTimeout(() => { update(); byId("x0").focus(); }));
byId("patient").addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", update);
