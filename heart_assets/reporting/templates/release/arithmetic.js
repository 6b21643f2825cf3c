// The closed form's arithmetic. A missing value is null, as in SQL.
const total = (values) => values.reduce((sum, value) => sum + value, 0);
const dot = (a, b) => total(a.map((value, at) => value * b[at]));
const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const LINKS = {
  logit: [(risk) => Math.log(risk / (1 - risk)), (sum) => 1 / (1 + Math.exp(-sum))],
  cloglog: [(risk) => Math.log(-Math.log1p(-risk)), (sum) => -Math.expm1(-Math.exp(sum))],
};
const STRICT = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b,
  "=": (a, b) => a === b, "<>": (a, b) => a !== b, "<": (a, b) => a < b, ">": (a, b) => a > b,
  "<=": (a, b) => a <= b, ">=": (a, b) => a >= b, not: (a) => !a, count: Number,
  exp: Math.exp, ln: Math.log, sqrt: Math.sqrt, abs: Math.abs, power: Math.pow,
};

function evaluate([operation, ...rest], values) {
  if (operation === "value") return rest[0];
  if (operation === "field") return values[rest[0]];
  const parts = rest.map((tree) => evaluate(tree, values));
  const known = parts.filter((part) => part !== null), whole = known.length === parts.length;
  switch (operation) {
    case "case": return parts.find((_, at) => at % 2 ? parts[at - 1] : at === parts.length - 1);
    case "coalesce": return known[0] ?? null;
    case "least": return known.length ? Math.min(...known) : null;
    case "greatest": return known.length ? Math.max(...known) : null;
    case "absent": return !whole;
    case "and": return known.includes(false) ? false : whole || null;
    case "or": return known.includes(true) || (whole ? false : null);
    default: return whole ? STRICT[operation](...parts) : null;
  }
}

// The model's coded columns, or null if a value that it needs is absent.
function coded(model, values) {
  const row = Array(model.width).fill(0);
  for (const term of model.terms) {
    const given = term.field === null ? existingScore(model, values) : values[term.field];
    const value = given ?? term.fill;
    if (value === null) return null;
    if (term.marker !== null) row[term.marker] = Number(given === null);
    if (term.levels) {
      const found = term.levels.find(([level]) => level === value);
      if (!found) return null;
      if (found[1] !== null) row[found[1]] = 1;
    } else {
      const powers = [1, value, ...term.knots.map((knot) => Math.max(value - knot, 0) ** 3)];
      term.basis.forEach((weights, at) => { row[term.span[0] + at] = dot(weights, powers); });
    }
  }
  return row;
}

function existingScore({ score, score_term, risk_limit }, values) {
  const risk = score.model ? assess(score.model, values)?.risks[0] ?? null : evaluate(score.tree, values);
  if (risk === null || !(risk >= 0 && risk <= 1)) return null;
  return LINKS[score_term][0](clip(risk, risk_limit, 1 - risk_limit));
}

function riskOf(model, sums, cause, steps) {
  if (!model.horizons.length) return LINKS.logit[1](sums[0]);
  let free = 1, risk = 0;
  for (let step = 0; step < steps; step++) {
    const hazards = model.causes.map((each, at) => each.steps[step] * Math.exp(Math.min(sums[at], 300)));
    const all = total(hazards);
    if (all > 0) risk += free * -Math.expm1(-all) * hazards[cause] / all;
    free *= Math.exp(-all);
  }
  return risk;
}

function assess(model, values) {
  const row = coded(model, values);
  if (!row) return null;
  const sums = model.causes.map((cause) => cause.intercept + dot(cause.slopes, row));
  const [first, ...later] = model.horizons;
  const risks = [first, ...later].map((steps) => riskOf(model, sums, 0, steps));
  if (sums.length > 1) risks.push(riskOf(model, sums, 1, first));
  const effects = row.map((value, at) => (value - model.centre[at]) * model.causes[0].slopes[at]);
  const contributions = model.terms.map((term) => total(effects.slice(...term.span)));
  if (!model.covariance) return { risks, contributions };
  const [there, back] = LINKS[first ? "cloglog" : "logit"], whole = [1, ...row];
  const linked = (risk) => there(clip(risk, edge, 1 - edge)), middle = linked(risks[0]);
  let errors = model.covariance.map((matrix) =>
    Math.sqrt(Math.max(dot(matrix.map((line) => dot(line, whole)), whole), 0)));
  if (errors.length > 1) {
    errors = errors.map((error, cause) =>
      linked(riskOf(model, sums.map((sum, at) => sum + error * (at === cause)), 0, first)) - middle);
  }
  const interval = [-1, 1].map((sign) => back(middle + sign * reach * Math.hypot(...errors)));
  return { risks, contributions, interval };
}
