# The mechanism behind the simulated cohorts. No real participant is behind any row.

# Stated in Kodji et al. 2026.
published:
  variants: 598
  youngest_diagnosis: 30
  populations:
    ADVANCE: {size: 4098, age_range: [55, .inf]}
    WB: {size: 17574, age_range: [40, 70]}
    SA: {size: 1145, age_range: [40, 70]}
    AFR: {size: 749, age_range: [40, 70]}

# Ours. They were set so that means over seeds come near the figures in published_values.csv,
# and are not estimates of anything in ADVANCE or UK Biobank.
assumed:
  scores: [prs_t2d, prs_obesity, prs_bp, prs_lipids, prs_cad, prs_stroke, prs_ckd, prs_albuminuria,
           prs_inflammation, prs_birth_weight]

  # Log odds ratios: per SD of causal genetic value, per within-population SD of a PC, per year, for men.
  effects:
    stroke: {prs_stroke: 0.26, prs_bp: 0.16, prs_t2d: 0.05, sex: 0.25, age_at_diagnosis: 0.042, duration: 0.06}
    mi: {prs_cad: 0.35, prs_lipids: 0.17, prs_bp: 0.08, sex: 0.90, age_at_diagnosis: 0.05, duration: 0.065,
         PC1: 0.10}
    kidney_damage: {prs_ckd: 0.66, prs_albuminuria: 0.25, prs_bp: 0.10, sex: -0.15, age_at_diagnosis: 0.04,
                    duration: 0.10, PC2: 0.35}

  # On the log scale. `missing` is the share of people with no measurement.
  creatinine: {healthy_sd: 0.16, least_rise: 0.15, mean_extra_rise: 0.30, missing: 0.05}

  # A population outside the paper. Each person's ancestry is drawn from a symmetric beta law, and moves them from WB's
  # values at 0 to these at 1. The shifts are added to WB's.
  admixed:
    ancestry: 1.2
    tagging: 0.65
    score_spread: 1.3
    score_shift: {prs_t2d: 0.8, prs_stroke: -1.5, prs_bp: -0.5, prs_cad: -2.0, prs_lipids: -0.5, prs_ckd: -1.5}
    pc_shift: [0, 0, 12, 0]

  # age             mean and SD of a normal curve, before it is cut to age_range
  # duration        mean and SD, in years
  # fst             drift of allele frequencies from the discovery ancestry
  # tagging         correlation between a score and the causal genetic value behind it
  # score_shift     how far that drift, or recruitment, moves a score's mean, in discovery SDs
  # score_spread    a factor on each score's SD, standing for linkage between its variants
  # effect_scale    a factor on all effects; below 1 in the trial, which enrolled people already at high risk
  # log_creatinine  healthy creatinine, as log of its ratio to 0.7 (women) or 0.9 (men) mg/dL
  # black           whether CKD-EPI 2009 applies its race coefficient
  populations:
    ADVANCE:
      age: [66, 7]
      duration: [7.8, 6.3]
      male: 0.62
      fst: 0
      tagging: 1
      score_shift: {}
      score_spread: 1
      pc_mean: [0, 0, 0, 0]
      pc_sd: [1, 1, 1, 1]
      prevalence: {stroke: 0.12, mi: 0.17, kidney_damage: 0.25}
      effect_scale: {stroke: 0.6, mi: 0.35, kidney_damage: 1.0}
      log_creatinine: -0.05
      black: false
    WB:
      age: [66, 8.5]
      duration: [6.2, 5.5]
      male: 0.64
      fst: 0.002
      tagging: 1
      score_shift: {prs_stroke: 0.5, prs_bp: 0.4, prs_cad: 0.12, prs_ckd: 0.25, prs_albuminuria: 0.2}
      score_spread: 1.1
      pc_mean: [0, 1.5, 0, 0]
      pc_sd: [0.6, 0.8, 0.6, 0.6]
      prevalence: {stroke: 0.05, mi: 0.11, kidney_damage: 0.14}
      effect_scale: {}
      log_creatinine: -0.05
      black: false
    SA:
      age: [60, 10]
      duration: [8.0, 6.5]
      male: 0.63
      fst: 0.03
      tagging: 0.85
      score_shift: {prs_t2d: 0.6, prs_stroke: 0.7, prs_bp: 0.4, prs_cad: 0.35, prs_ckd: 0.5, prs_albuminuria: 0.3}
      score_spread: 1
      pc_mean: [0.2, 1.8, -1.0, 0.3]
      pc_sd: [0.6, 0.8, 0.8, 0.6]
      prevalence: {stroke: 0.04, mi: 0.13, kidney_damage: 0.14}
      effect_scale: {}
      log_creatinine: -0.07
      black: false
    AFR:
      age: [59, 10]
      duration: [7.8, 6.5]
      male: 0.50
      fst: 0.15
      tagging: 0.65
      score_shift: {prs_t2d: 0.8, prs_stroke: 0.7, prs_bp: 0.5, prs_cad: 1.35, prs_lipids: 0.3, prs_ckd: 0.55,
                    prs_albuminuria: 0.3}
      score_spread: 1.05
      pc_mean: [0.9, 1.8, 0.5, -0.3]
      pc_sd: [0.9, 0.7, 0.6, 0.6]
      prevalence: {stroke: 0.05, mi: 0.05, kidney_damage: 0.145}
      effect_scale: {}
      log_creatinine: 0.058
      black: true
