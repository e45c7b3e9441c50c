format: jb-book
root: notebooks/welcome
parts:
  - caption: Start here
    chapters:
      - file: notebooks/clinic
      - file: notebooks/quick_start
  - caption: How the method works
    chapters:
      - file: notebooks/by_hand
      - file: notebooks/mondrian
  - caption: The paper, rebuilt
    chapters:
      - file: notebooks/cohorts
      - file: notebooks/benchmark
      - file: notebooks/advance_trained
      - file: notebooks/wb_trained
      - file: notebooks/downsampled
      - file: notebooks/calibration
      - file: notebooks/reclassification
      - file: notebooks/honest_evaluation
      - file: notebooks/side_by_side
  - caption: Keeping the promise
    chapters:
      - file: notebooks/real_people
      - file: notebooks/shift
      - file: notebooks/without_labels
      - file: notebooks/few_cases
      - file: notebooks/who_is_missed
      - file: notebooks/follow_up
  - caption: What the calls are worth
    chapters:
      - file: notebooks/scores_add
      - file: notebooks/decisions
      - file: notebooks/other_ways
  - caption: Use and teach
    chapters:
      - file: notebooks/which_method
      - file: notebooks/own_cohort
      - file: book/course
  - caption: Polygenic scores in practice
    chapters:
      - file: notebooks/percentiles
      - file: notebooks/reporting
      - file: notebooks/comparing
      - file: notebooks/validation
      - file: notebooks/screening
      - file: notebooks/screening_thresholds
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/study-file
      - file: book/commands
      - file: book/api
      - file: book/performance
      - file: book/references
      - file: book/about
