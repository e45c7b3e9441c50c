# The default study: the paper's design, on people drawn from simulator.yml.
name: Simulated cohorts
source: simulator
id: id
population: population
scores: [prs_t2d, prs_obesity, prs_bp, prs_lipids, prs_cad, prs_stroke, prs_ckd, prs_albuminuria,
         prs_inflammation, prs_birth_weight]
pcs: [PC1, PC2, PC3, PC4]
covariates: [sex, age_at_diagnosis, duration]
describe: [age, egfr_2009, egfr_2021]
outcomes: [stroke, mi, low_egfr, low_egfr_2021]
train: [ADVANCE, WB]
test: [WB, SA, AFR]
combine: mean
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
  egfr_2009: eGFR, CKD-EPI 2009
  egfr_2021: eGFR, CKD-EPI 2021
  prs_t2d: Diabetes score
  prs_obesity: Obesity score
  prs_bp: Blood pressure score
  prs_lipids: Lipid score
  prs_cad: Coronary score
  prs_stroke: Stroke score
  prs_ckd: Kidney score
  prs_albuminuria: Albuminuria score
  prs_inflammation: Inflammation score
  prs_birth_weight: Birth weight score
