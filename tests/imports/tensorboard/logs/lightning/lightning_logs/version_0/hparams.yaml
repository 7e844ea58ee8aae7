lr: 0.01
model:
  act: relu
  depth: 2
seed: null
sizes:
- 1
- 2
