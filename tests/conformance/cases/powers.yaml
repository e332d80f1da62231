a power that a float64 holds is exact:
  - create: exact_powers
    with: {exponent: 1.5}
  - update: {pred: [4, 9, 0.25, 6.25, 10000], label: [8, 27, 0.125, 15.625, 1000000]}
  - get:
    gives: {exact_powers: 5}
  - create: exact_powers
    with: {exponent: -2}
  - update: {pred: [2, -4, 0.125], label: [0.25, 0.0625, 64]}
  - get:
    gives: {exact_powers: 3}

cubes are exact:
  - create: [exact_cubes, exact_powers]
    with: {exponent: 3}
  - update:
      pred: [2.5, 3, 5, 6, 7, -7, 10, 11, 13, 99, 101, 199]
      label: [15.625, 27, 125, 216, 343, -343, 1000, 1331, 2197, 970299, 1030301, 7880599]
  - get:
    gives: {exact_cubes: 12, exact_powers: 12}

so are powers in a value:
  - create: power_of_sums
  - update: {pred: [2.5], label: [3]}
  - get:
    gives: {power_of_sums: 15.625}
  - update: {pred: [1.5], label: [-1.5]}
  - get:
    gives: {power_of_sums: 8}
