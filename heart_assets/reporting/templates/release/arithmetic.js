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

// The values, completed once for each chained imputation. Gaussian elimination of the missing
// columns, from the last, leaves each one's normal distribution given those before it.
function imputations({ columns, mean, precision, deviates }, values, score) {
  const centred = columns.flatMap(({ field, span: [start, stop], levels, shift, scale }) => {
    const value = field === null ? score : values[field];
    const block = levels.length ? levels.slice(start - stop).map((level) => Number(level === value)) : [(value - shift) / scale];
    return block.map((each, at) => value === null ? null : each - mean[start + at]);
  });
  const missing = centred.flatMap((value, at) => value === null ? [at] : []);
  const links = missing.map((i) => missing.map((j) => precision[i][j]));
  const pulls = missing.map((i) => dot(centred.map((value) => value ?? 0), precision[i]));
  for (let k = missing.length - 1; k > 0; k--) {
    for (let i = 0; i < k; i++) {
      const share = links[i][k] / links[k][k];
      pulls[i] -= share * pulls[k];
      for (let j = 0; j < k; j++) links[i][j] -= share * links[k][j];
    }
  }
  return deviates.map((noise) => {
    const drawn = [], row = [...mean], filled = [...values];
    missing.forEach((at, j) => {
      drawn.push(noise[at] / Math.sqrt(links[j][j]) - (pulls[j] + dot(drawn, links[j])) / links[j][j]);
      row[at] += drawn[j];
    });
    for (const { field, span, levels, shift, scale, low, high } of columns) {
      const block = row.slice(...span), nearest = levels.length === 2 ? Number(block[0] > 0.5) : block.indexOf(Math.max(...block));
      if (field !== null) filled[field] ??= levels.length ? levels[nearest] : clip(block[0] * scale + shift, low, high);
    }
    return filled;
  });
}

// The model's coded columns, or null if it does not know a level.
function coded(model, values, score) {
  const row = Array(model.width).fill(0);
  for (const term of model.terms) {
    const given = term.field === null ? LINKS[model.score_term][0](clip(score, model.risk_limit, 1 - model.risk_limit)) : values[term.field];
    const value = given ?? term.fill;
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

function existingScore(score, values) {
  const risk = score.model ? assess(score.model, values)?.risks[0] ?? null : evaluate(score.tree, values);
  return risk !== null && risk >= 0 && risk <= 1 ? risk : null;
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

const linkOf = (model) => LINKS[model.horizons.length ? "cloglog" : "logit"];
const linked = (model, risk) => linkOf(model)[0](clip(risk, edge, 1 - edge));
const average = (values) => total(values) / values.length;

// One row's risks and contributions, and the variance of its linked risk.
function assessRow(model, row) {
  const sums = model.causes.map((cause) => cause.intercept + dot(cause.slopes, row));
  const [first, ...later] = model.horizons;
  const risks = [first, ...later].map((steps) => riskOf(model, sums, 0, steps));
  if (sums.length > 1) risks.push(riskOf(model, sums, 1, first));
  const effects = row.map((value, at) => (value - model.centre[at]) * model.causes[0].slopes[at]);
  const contributions = model.terms.map((term) => total(effects.slice(...term.span)));
  const whole = [1, ...row], middle = linked(model, risks[0]);
  let errors = (model.covariance ?? []).map((matrix) =>
    Math.sqrt(Math.max(dot(matrix.map((line) => dot(line, whole)), whole), 0)));
  if (errors.length > 1) {
    errors = errors.map((error, cause) =>
      linked(model, riskOf(model, sums.map((sum, at) => sum + error * (at === cause)), 0, first)) - middle);
  }
  return { risks, contributions, middle, variance: dot(errors, errors) };
}

function assess(model, values) {
  const score = model.score ? existingScore(model.score, values) : undefined;
  if (score === null) return null;
  const rows = (model.imputer ? imputations(model.imputer, values, score) : [values]).map((each) => coded(model, each, score));
  if (rows.includes(null)) return null;
  const found = rows.map((row) => assessRow(model, row));
  const [risks, contributions] = ["risks", "contributions"].map((name) =>
    found[0][name].map((_, at) => average(found.map((each) => each[name][at]))));
  if (!model.covariance) return { risks, contributions };
  // The imputations' disagreement is uncertainty too.
  const centre = average(found.map((each) => each.middle));
  const error = Math.sqrt(average(found.map((each) => each.variance + (each.middle - centre) ** 2)));
  const interval = [-1, 1].map((sign) => linkOf(model)[1](linked(model, risks[0]) + sign * reach * error));
  return { risks, contributions, interval };
}
