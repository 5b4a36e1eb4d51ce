"""The works that the methods cite, by the words that cite them."""

REFERENCES = {
    "Bazarevsky et al., 2019": "Bazarevsky V, et al. BlazeFace: sub-millisecond neural face "
    "detection on mobile GPUs. arXiv:1907.05047, 2019.",
    "Bazarevsky et al., 2020": "Bazarevsky V, et al. BlazePose: on-device real-time body pose "
    "tracking. arXiv:2006.10204, 2020.",
    "Box, 1954": "Box GEP. Some theorems on quadratic forms applied in the study of analysis of "
    "variance problems, I. Annals of Mathematical Statistics 25:290-302, 1954.",
    "DeLong et al., 1988": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two "
    "or more correlated receiver operating characteristic curves. Biometrics 44:837-845, 1988.",
    "Hanley and McNeil, 1982": "Hanley JA, McNeil BJ. The meaning and use of the area under a "
    "receiver operating characteristic (ROC) curve. Radiology 143:29-36, 1982.",
    "He et al., 2016": "He K, Zhang X, Ren S, Sun J. Deep residual learning for image recognition. "
    "CVPR, 2016.",
    "Lee et al., 2024": "Lee CC, Chau HH, Wang HL, Chuang YF, Chau Y. Mild cognitive impairment "
    "prediction based on multi-stream convolutional neural networks. BMC Bioinformatics "
    "22(Suppl 5):638, 2024. doi:10.1186/s12859-024-05911-6.",
    "Liang et al., 2020": "Liang X, et al. A multi-modal machine learning approach and toolkit to "
    "automate recognition of early stages of dementia among British Sign Language users. ECCV "
    "Workshops, 2020.",
    "Simonyan and Zisserman, 2015": "Simonyan K, Zisserman A. Very deep convolutional networks for "
    "large-scale image recognition. ICLR, 2015.",
    "Tsamardinos et al., 2018": "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the "
    "out-of-sample predictions for efficient and accurate cross-validation. Machine Learning "
    "107:1895-1922, 2018.",
    "Vickers and Elkin, 2006": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for "
    "evaluating prediction models. Medical Decision Making 26:565-574, 2006.",
    "Wilson, 1927": "Wilson EB. Probable inference, the law of succession, and statistical "
    "inference. Journal of the American Statistical Association 22:209-212, 1927.",
    "Zach et al., 2007": "Zach C, Pock T, Bischof H. A duality based approach for realtime TV-L1 "
    "optical flow. DAGM, 2007.",
}
