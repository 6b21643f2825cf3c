-- One row for each distinct patient of the four hospitals, in the UCI codes.
--
-- patient_id: The patient's lowest id in the four hospitals' file.
-- site: Cleveland, Hungary, Switzerland or Long Beach.
-- age: Years.
-- sex: 1 male, 0 female.
-- cp: Chest pain: 1 typical angina, 2 atypical angina, 3 non-anginal, 4 asymptomatic.
-- trestbps: Resting blood pressure, mm Hg.
-- chol: Serum cholesterol, mg/dl.
-- fbs: 1 if fasting blood sugar is above 120 mg/dl.
-- restecg: Resting ECG: 0 normal, 1 ST-T abnormality, 2 left ventricular hypertrophy.
-- thalach: The highest heart rate reached in exercise.
-- exang: 1 if exercise brought on angina.
-- oldpeak: ST depression in exercise, against rest.
-- slope: The ST segment at peak exercise: 1 up, 2 flat, 3 down.
-- ca: Major vessels seen in fluoroscopy, 0 to 3.
-- thal: Thallium stress test: 3 normal, 6 fixed defect, 7 reversible defect.
-- disease: 1 if angiography showed disease, else 0.
select * exclude (source_row, uci_id, severity)
from int_uci_rows
where uci_id = patient_id
order by patient_id
