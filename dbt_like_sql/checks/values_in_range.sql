-- Every code is a UCI code, every measurement is possible, and every row has an outcome.
select *
from int_linked_rows
where
    disease is null or disease not in (0, 1)
    or age is null or age not between 18 and 110
    or sex not in (0, 1)
    or cp not in (1, 2, 3, 4)
    or trestbps not between 50 and 300
    or chol not between 50 and 1000
    or fbs not in (0, 1)
    or restecg not in (0, 1, 2)
    or thalach not between 40 and 250
    or exang not in (0, 1)
    or oldpeak not between -5 and 10
    or slope not in (1, 2, 3)
    or ca not in (0, 1, 2, 3)
    or thal not in (3, 6, 7)
