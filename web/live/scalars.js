// Scalars as words, as numbers, and as the literals that `--set` takes.

/** @import { Scalar } from "./page.js" */

/** @type {Partial<Record<Scalar, [bigint, bigint]>>} */
const WHOLE_RANGES = {
  integer: [-(2n ** 31n), 2n ** 31n - 1n],
  bits: [0n, 2n ** 32n - 1n],
  long: [-(2n ** 63n), 2n ** 63n - 1n],
};

/** @typedef {{ digits: number, least: number, limit: number }} Format Significant bits, and the range in powers of 2. */

/** @type {Partial<Record<Scalar, Format>>} */
const NARROW_FORMATS = {
  half: { digits: 11, least: -24, limit: 16 },
  float: { digits: 24, least: -149, limit: 128 },
};

/** @param {Scalar} scalar */
export function wordsIn(scalar) {
  return scalar === "long" || scalar === "double" ? 2 : 1;
}

/**
 * A column's exact values, from its planes.
 * @param {Scalar} scalar
 * @param {Uint32Array[]} planes
 */
export function toValues(scalar, [low, high]) {
  if (wordsIn(scalar) === 2) {
    const words = Uint32Array.from({ length: 2 * low.length }, (_, index) => (index & 1 ? high : low)[index >> 1]);
    return scalar === "long" ? new BigInt64Array(words.buffer) : new Float64Array(words.buffer);
  }
  if (scalar === "integer") return new Int32Array(low.buffer, low.byteOffset, low.length);
  return NARROW_FORMATS[scalar] ? new Float32Array(low.buffer, low.byteOffset, low.length) : low;
}

/**
 * The shortest literal that has these words.
 * @param {Scalar} scalar
 * @param {ArrayLike<number>} words
 */
export function toLiteral(scalar, words) {
  if (scalar === "bool") return String(words[0] !== 0);
  const planes = Array.from(words, (word) => Uint32Array.of(word));
  const [value] = toValues(scalar, planes);
  if (typeof value === "bigint" || WHOLE_RANGES[scalar]) return String(value);
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  if (Object.is(value, -0)) return "-0.0";
  for (let digits = 1; ; digits++) {
    const text = String(Number(value.toPrecision(digits)));
    if (nearest(scalar, text) === value) return /[.e]/.test(text) ? text : `${text}.0`;
  }
}

/**
 * The words of a literal. Throws a RangeError that says what to write instead.
 * @param {Scalar} scalar
 * @param {string} literal
 */
export function fromLiteral(scalar, literal) {
  const text = literal.trim();
  if (scalar === "bool") return Uint32Array.of(text === "true" ? 1 : 0);
  const range = WHOLE_RANGES[scalar];
  if (range) {
    const value = /^([+-]?\d+|0x[\da-f]+)$/i.test(text) ? BigInt(text) : null;
    if (value === null || value < range[0] || value > range[1]) {
      throw new RangeError(`Write a whole number from ${range[0]} to ${range[1]}.`);
    }
    return new Uint32Array(BigInt64Array.of(value).buffer, 0, wordsIn(scalar));
  }
  const value = nearest(scalar, text.replace(",", "."));
  if (Number.isNaN(value)) throw new RangeError("Write a number, such as 0.25 or 1e-3.");
  if (!Number.isFinite(value)) throw new RangeError(`This is too large for a ${scalar}.`);
  return new Uint32Array((scalar === "double" ? Float64Array : Float32Array).of(value).buffer);
}

/**
 * A decimal rounded once, straight to a floating type. Rounding by way of a double could round twice.
 * @param {Scalar} scalar
 * @param {string} text
 */
function nearest(scalar, text) {
  const parts = /^[+-]?(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i.exec(text);
  if (!parts) return NaN;
  const [double, format] = [Number(text), NARROW_FORMATS[scalar]];
  if (!format || double === 0 || !Number.isFinite(double)) return double;
  const [, whole, fraction, exponent = "0"] = parts;
  const tens = BigInt(exponent) - BigInt(fraction.length);
  // The value in units of the least subnormal is `top / bottom`.
  const top = (BigInt(whole + fraction) * 10n ** (tens > 0n ? tens : 0n)) << BigInt(-format.least);
  const bottom = 10n ** (tens < 0n ? -tens : 0n);
  const dropped = Math.max((top / bottom).toString(2).length - format.digits, 0);
  const unit = bottom << BigInt(dropped);
  const [kept, twiceRest] = [top / unit, 2n * (top % unit)];
  const up = twiceRest > unit || (twiceRest === unit && kept % 2n === 1n);
  const size = (Number(kept) + Number(up)) * 2 ** (dropped + format.least);
  return Math.sign(double) * (size < 2 ** format.limit ? size : Infinity);
}
