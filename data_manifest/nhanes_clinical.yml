# The people of nhanes.yml, with four measurements from the examination as well.
name: NHANES 2005-2018, seven predictors
source: nhanes
id: id
population: population
covariates: [sex, age_at_diagnosis, duration, hba1c, bmi, systolic, log_acr]
context: [age, sex]
describe: [age, egfr_2009, egfr_2021]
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
  sex: Men
  age: Age, years
  age_at_diagnosis: Age at diagnosis, years
  duration: Diabetes duration, years
  hba1c: HbA1c, %
  bmi: BMI, kg/m²
  systolic: Systolic pressure, mmHg
  log_acr: Log albumin-to-creatinine ratio, mg/g
  egfr_2009: eGFR, CKD-EPI 2009
  egfr_2021: eGFR, CKD-EPI 2021
