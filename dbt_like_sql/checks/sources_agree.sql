-- After decoding, every source says the same of a patient as the four hospitals' file.
select source, source_row, patient_id
from int_linked_rows as linked
inner join patients using (patient_id)
where
    (linked.cp, linked.fbs, linked.restecg, linked.exang, linked.slope, linked.ca, linked.thal,
        linked.disease)
    is distinct from
    (patients.cp, patients.fbs, patients.restecg, patients.exang, patients.slope, patients.ca,
        patients.thal, patients.disease)
