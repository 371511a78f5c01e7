# The CWT paper's protocol: the default windows, with the oximeter's heart rate as the reference.
name: cwt_paper
reference: oximeter
margin_s: 5.0
published: null
