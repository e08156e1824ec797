base: marks.yaml
set: {data.path: marks.csv}
seeds: 1
