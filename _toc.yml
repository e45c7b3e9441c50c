format: jb-book
root: notebooks/welcome
parts:
  - caption: The method
    chapters:
      - file: notebooks/by_hand
      - file: notebooks/mondrian
  - caption: The paper
    chapters:
      - file: notebooks/cohorts
      - file: notebooks/benchmark
      - file: notebooks/advance_trained
      - file: notebooks/wb_trained
      - file: notebooks/downsampled
      - file: notebooks/calibration
      - file: notebooks/reclassification
      - file: notebooks/side_by_side
  - caption: Beyond the paper
    chapters:
      - file: notebooks/real_people
      - file: notebooks/honest_evaluation
      - file: notebooks/shift
      - file: notebooks/who_is_missed
      - file: notebooks/other_ways
      - file: notebooks/decisions
      - file: notebooks/follow_up
  - caption: Polygenic scores in practice
    chapters:
      - file: notebooks/percentiles
      - file: notebooks/reporting
      - file: notebooks/comparing
      - file: notebooks/validation
      - file: notebooks/screening
      - file: notebooks/screening_thresholds
  - caption: Use and teach
    chapters:
      - file: notebooks/own_cohort
      - file: book/course
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/study-file
      - file: book/commands
      - file: book/api
      - file: book/performance
      - file: book/references
