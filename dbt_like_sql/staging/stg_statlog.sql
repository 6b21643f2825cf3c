-- One row for each row of Statlog (Heart), under the UCI names. It already uses the UCI codes.
select
    source_row,
    "Age" as age,
    "Sex" as sex,
    "Chest pain type" as cp,
    "BP" as trestbps,
    "Cholesterol" as chol,
    "FBS over 120" as fbs,
    "EKG results" as restecg,
    "Max HR" as thalach,
    "Exercise angina" as exang,
    "ST depression" as oldpeak,
    "Slope of ST" as slope,
    "Number of vessels fluro" as ca,
    "Thallium" as thal,
    case "Heart Disease" when 'Presence' then 1 when 'Absence' then 0 end as disease
from raw_statlog
