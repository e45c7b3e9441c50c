# Real adults with diabetes in NHANES 2005-2018, fetched through downloads.tsv. There are no genotypes.
name: NHANES 2005-2018
source: nhanes
id: id
population: population
covariates: [sex, age_at_diagnosis, duration]
context: [age, sex]
describe: [year, age, egfr_2009, egfr_2021]
outcomes: [stroke, mi, low_egfr, low_egfr_2021]
train: [White]
test: [Black, Mexican American, Other Hispanic, Other]
case_control: false
min_count: 0  # nothing here is confidential
labels:
  stroke: Stroke
  mi: MI
  low_egfr: Low eGFR
  low_egfr_2021: Low eGFR (2021)
  year: First year of the survey
  sex: Men
  age: Age, years
  age_at_diagnosis: Age at diagnosis, years
  duration: Diabetes duration, years
  egfr_2009: eGFR, CKD-EPI 2009
  egfr_2021: eGFR, CKD-EPI 2021
