# The people of nhanes.yml from 2005-2016 whom NCHS could link to death records, followed to the end of 2019.
name: NHANES 2005-2016, deaths to 2019
source: nhanes
id: id
population: population
covariates: [sex, age, duration, stroke, mi, hba1c, systolic, log_acr]  # all known at entry
describe: [year]
outcomes: [death, heart_death]
time: years_followed
competing: {heart_death: other_death}
horizon: 10
train: [White]
test: [Black, Mexican American, Other Hispanic, Other]
min_count: 0  # nothing here is confidential
labels:
  death: Death
  heart_death: Death from heart disease
  year: First year of the survey
  sex: Men
  age: Age, years
  duration: Diabetes duration, years
  stroke: Earlier stroke
  mi: Earlier MI
  hba1c: HbA1c, %
  systolic: Systolic pressure, mmHg
  log_acr: Log albumin-to-creatinine ratio, mg/g
