-- One row for each row of the four hospitals' file, with its patient. Rows that agree in
-- every column are one patient, who takes the lowest of their ids.
select
    min(uci_id) over (
        partition by
            site, age, sex, cp, trestbps, chol, fbs, restecg, thalach, exang, oldpeak,
            slope, ca, thal, severity
    ) as patient_id,
    *
from stg_uci
