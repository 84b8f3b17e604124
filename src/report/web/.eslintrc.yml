root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
rules:
  # The files are joined into one script. tsc checks names across them, which ESLint cannot.
  no-undef: off
  eqeqeq: error
  indent: [error, 2, {SwitchCase: 1}]
  max-len: [error, 100]
  no-shadow: error
  no-var: error
  prefer-const: error
  quotes: [error, single]
  semi: error
  # Users' text must stay text.
  no-restricted-properties:
    [error, {property: innerHTML}, {property: outerHTML}, {property: insertAdjacentHTML}]
