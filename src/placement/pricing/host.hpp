#pragma once

#include "berth/model/resources.hpp"

namespace berth::pricing {

/// CPU and memory as reals, in their own units. Pricing treats the two alike.
struct Host {
  double cpu = 0;
  double memory = 0;

  static Host of(const Resources& resources) {
    return {resources.cpu.real(), resources.memory.real()};
  }

  bool covers(Host other) const { return cpu >= other.cpu && memory >= other.memory; }

  Host& operator+=(Host other) { return *this = *this + other; }
  friend Host operator+(Host a, Host b) { return {a.cpu + b.cpu, a.memory + b.memory}; }
  friend Host operator-(Host a, Host b) { return {a.cpu - b.cpu, a.memory - b.memory}; }
  friend Host operator*(double times, Host a) { return {times * a.cpu, times * a.memory}; }
};

/// How well `have` serves `want`: near 1 with plenty of both resources, a half where either is
/// just what is wanted, and falling to 0 below that.
inline double sufficiency(Host have, Host want) {
  const auto cube = [](double x) { return x * x * x; };
  // The added unit makes none of a resource sufficient where none is wanted.
  const double cpu = cube(have.cpu + 1);
  const double memory = cube(have.memory + 1);
  return cpu * memory / ((cpu + cube(want.cpu)) * (memory + cube(want.memory)));
}

}  // namespace berth::pricing
