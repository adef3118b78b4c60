// Conversions to and from 16-bit floats in integer arithmetic, for the host and for chips with no instruction.
#pragma once

namespace gpusim_narrow {

enum Rounding { rn, rz, rd, ru };

// The bits of x in a format with so many bits of fraction. Every NaN gives the same one, as on the device.
template <int Fraction> GPUSIM_ANYWHERE unsigned short narrow(double x, Rounding rounding) {
  constexpr int bias = (1 << (14 - Fraction)) - 1;
  constexpr unsigned long long one = 1, infinity = 0x7fff >> Fraction << Fraction;
  if (x != x) return 0x7fff;
  unsigned long long bits = __builtin_bit_cast(unsigned long long, x), sign = bits >> 63 << 15;
  int exponent = int(bits >> 52 & 0x7ff) - 1023 + bias;
  if (x == 0 || exponent == 1024 + bias) return sign | (x == 0 ? 0 : infinity);
  // A subnormal result has the least exponent, and loses more of its bits.
  int dropped = 52 - Fraction + (exponent < 1 ? 1 - exponent : 0);
  if (dropped > 60) dropped = 60;
  unsigned long long significand = (bits & ((one << 52) - 1)) | one << 52;
  unsigned long long rest = significand & ((one << dropped) - 1), tie = one << (dropped - 1);
  // The leading 1 carries into the exponent, as does a fraction that rounds up.
  unsigned long long size = ((exponent < 1 ? 0ull : exponent - 1) << Fraction) + (significand >> dropped);
  bool is_outward = rounding == (sign ? rd : ru);
  size += rounding == rn ? rest > tie || (rest == tie && size % 2) : is_outward && rest;
  if (size >= infinity) size = rounding == rn || is_outward ? infinity : infinity - 1;
  return sign | size;
}

GPUSIM_ANYWHERE float widen_half(unsigned short bits) {
  unsigned size = bits & 0x7fff;
  // In a float's fields, the number is too small by the difference of the two biases.
  float value = size < 0x400    ? size * 0x1p-24f
                : size < 0x7c00 ? __builtin_bit_cast(float, size << 13) * 0x1p112f
                                : __builtin_bit_cast(float, size << 13 | 0x7f800000);
  return bits >> 15 ? -value : value;
}

}  // namespace gpusim_narrow
