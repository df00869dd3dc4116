# KuaiRand-Pure (Gao et al., CIKM 2022). See docs/tasks.md.
formatVersion: 1
files:
  train:
    - log_standard_4_08_to_4_21_pure.csv
    - log_standard_4_22_to_5_08_pure.csv
split: { column: date, cutoff: 2022-04-21, until: 2022-04-28 }
target: long_view
group: user_id
metric: gauc_ndcg5
validation: time:time_ms
# What else happened in the same view. They are known only afterwards.
outcomes:
  - is_click
  - play_time_ms
  - is_like
  - is_follow
  - is_comment
  - is_forward
  - is_hate
  - profile_stay_time
  - comment_stay_time
  - is_profile_enter
# Left out: video_features_statistic_pure.csv, whose counts run past the cut-off, and the log of random exposures.
joins:
  - { file: user_features_pure.csv, on: user_id }
  - { file: video_features_basic_pure.csv, on: video_id }
