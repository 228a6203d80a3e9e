PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE cases (
    id TEXT PRIMARY KEY,             -- that of the run it was drafted from
    state TEXT NOT NULL,             -- draft, confirmed or discarded
    user_id TEXT NOT NULL,
    question TEXT NOT NULL,          -- a digest of what was asked, so that a repeated request is drafted once
    changed DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL
);
CREATE TABLE evals (
    id TEXT PRIMARY KEY,             -- sorts by time
    fingerprint TEXT NOT NULL,       -- of all that decides its results: an unfinished one with the same is resumed
    owner TEXT,                      -- the process that is running it
    started DOUBLE PRECISION NOT NULL,
    finished DOUBLE PRECISION,
    data TEXT NOT NULL
, claim TEXT);
CREATE TABLE eval_trials (
    eval TEXT NOT NULL,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (eval, model, position)
);
CREATE TABLE eval_scores (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    prompt_version TEXT NOT NULL,
    model TEXT NOT NULL,
    eval TEXT NOT NULL,
    passed INTEGER NOT NULL,
    cases INTEGER NOT NULL,
    PRIMARY KEY (skill, version, prompt_version, model, eval)
);
CREATE TABLE uncollected (           -- runs that an MCP client was told to come back for
    fingerprint TEXT PRIMARY KEY,    -- of the user, the skill and the arguments
    run TEXT NOT NULL
);
INSERT INTO uncollected VALUES('096173fd:4aa912f7ffdd95025db7b0f8126f9e6d','663e78ccaabd69c2ba3d0');
CREATE TABLE meta (
    format INTEGER NOT NULL,
    identity TEXT NOT NULL,
    revision BIGINT NOT NULL,        -- raised by every change that the search index must follow
    skills_revision BIGINT NOT NULL  -- the last of those that changed a skill
, release_name TEXT, terms_indexed BIGINT NOT NULL DEFAULT 0, terms_erased INTEGER NOT NULL DEFAULT 0);
INSERT INTO meta VALUES(2,'27d46bc1dd8d69dc',3,3,NULL,0,0);
CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    version TEXT,                    -- the active one, or NULL
    enabled INTEGER NOT NULL,
    held INTEGER NOT NULL,           -- a rollback is in force
    card TEXT NOT NULL,              -- what decides who may be offered the active version
    revision BIGINT NOT NULL
);
INSERT INTO skills VALUES('pay','1.0.0',1,0,'{}',1);
INSERT INTO skills VALUES('refund','1.0.0',1,0,'{}',1);
INSERT INTO skills VALUES('bonus','1.0.0',1,0,'{"uses":["pay"]}',3);
INSERT INTO skills VALUES('greet','1.0.0',1,0,'{}',1);
INSERT INTO skills VALUES('payroll','1.0.0',1,0,'{"uses":["greet","tip","refund"]}',1);
INSERT INTO skills VALUES('reward','1.0.0',1,0,'{"uses":["bonus","refund"]}',1);
INSERT INTO skills VALUES('tip','1.0.0',1,0,'{"uses":["pay"]}',1);
CREATE TABLE versions (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    position INTEGER NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,             -- released, rolled_back, review or draft
    added DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (skill, version)
);
INSERT INTO versions VALUES('pay','1.0.0',0,'7fb35c8bdd6a3ecf3fc33a965d5ce6a5','released',1798695999.4693694115,'{"id":"pay","description":"Pay into an account.","version":"1.0.0","body":{"entry":"bank.py:pay"},"input_schema":{"type":"object","properties":{"account":{"type":"string"},"amount":{"anyOf":[{"type":"number"},{"type":"string"}],"default":"1"},"currency":{"type":"string","default":"CNY"}},"required":["account"]},"output_schema":{"type":"string"},"files":{"bank.py":"6b65946de26269ea1036f9ab198eed0d"},"origin":{"file":"/shop/skills/bank.py","lines":{"":11},"digest":"6b65946de26269ea1036f9ab198eed0d"}}');
INSERT INTO versions VALUES('refund','1.0.0',0,'d1b0fbc5bf493ea9be86fbf77054f206','released',1798695999.4712679386,'{"id":"refund","description":"Refund an account.","version":"1.0.0","body":{"entry":"bank.py:refund"},"input_schema":{"type":"object","properties":{"account":{"type":"string"}},"required":["account"]},"output_schema":{"type":"string"},"approval":true,"files":{"bank.py":"6b65946de26269ea1036f9ab198eed0d"},"origin":{"file":"/shop/skills/bank.py","lines":{"":24},"digest":"6b65946de26269ea1036f9ab198eed0d"}}');
INSERT INTO versions VALUES('bonus','1.0.0',0,'2a8a63b1bd7ec46d604c8c236c70908a','released',1798695999.4716000556,'{"id":"bonus","description":"Pay a bonus.","version":"1.0.0","kind":"preset","body":{"skill":"pay","arguments":{"amount":100}},"input_schema":{"type":"object","properties":{}},"uses":["pay"],"approval":true,"origin":{"file":"/shop/skills/bonus.yaml","lines":{"":1,"id":2,"description":3,"approval":4,"preset":5,"preset.skill":5,"preset.arguments":5,"preset.arguments.amount":5},"digest":"c17d9ea43de69811ee1f459c3962310e"}}');
INSERT INTO versions VALUES('greet','1.0.0',0,'77679814c86ecd4b772eea9cc613713e','released',1798695999.4718687534,'{"id":"greet","description":"Write a greeting.","version":"1.0.0","kind":"prompt","body":{"template":"Greet {{ name }}."},"input_schema":{"type":"object","properties":{"name":{"type":"string","trim":true}},"required":["name"]},"effect":"read","origin":{"file":"/shop/skills/greet.yaml","lines":{"":1,"id":2,"description":3,"input_schema":4,"input_schema.name":4,"prompt":5},"digest":"23a4936bd49859d29d5853f0afbd3008"}}');
INSERT INTO versions VALUES('payroll','1.0.0',0,'4bf02fe168a2373502b99779d1642098','released',1798695999.4727504253,'{"id":"payroll","description":"Runs the payroll workflow. It calls greet, tip, refund.","version":"1.0.0","kind":"workflow","body":{"steps":[{"kind":"skill","at":"steps.0","skill":"greet","input":{"name":"staff"},"output_var":"greeting"},{"kind":"for_each","at":"steps.1","expression":"${accounts}","steps":[{"kind":"steps","at":"steps.1","steps":[{"kind":"skill","at":"steps.1.steps.0","skill":"tip","input":{"account":"${account}"}},{"kind":"skill","at":"steps.1.steps.1","skill":"refund","input":{"account":"${account}"},"when":"${account == ''B''}"}]}],"item":"account","output_var":"results"},{"kind":"prompt","at":"steps.2","value":"Say goodbye.","output_var":"farewell"},{"kind":"value","at":"steps.3","value":"${[greeting, results, farewell]}"}]},"input_schema":{"type":"object","properties":{"accounts":{"type":"array"}},"required":["accounts"]},"uses":["greet","tip","refund"],"origin":{"file":"/shop/skills/payroll.yaml","lines":{"":1,"id":2,"input_schema":3,"input_schema.accounts":3,"input_schema.accounts.type":3,"steps":4,"steps.0":5,"steps.0.skill":5,"steps.0.input":5,"steps.0.input.name":5,"steps.0.output_var":5,"steps.1":6,"steps.1.for_each":6,"steps.1.as":7,"steps.1.concurrency":8,"steps.1.output_var":9,"steps.1.steps":10,"steps.1.steps.0":11,"steps.1.steps.0.skill":11,"steps.1.steps.0.input":11,"steps.1.steps.0.input.account":11,"steps.1.steps.1":12,"steps.1.steps.1.skill":12,"steps.1.steps.1.when":12,"steps.1.steps.1.input":12,"steps.1.steps.1.input.account":12,"steps.2":13,"steps.2.prompt":13,"steps.2.output_var":14,"steps.3":15,"steps.3.value":15},"digest":"0292364f748817a527892b6f9991c1e4"}}');
INSERT INTO versions VALUES('reward','1.0.0',0,'168e0dbdb3c8965d52f48a1ccc1ae660','released',1798695999.4729237555,'{"id":"reward","description":"Runs the reward workflow. It calls bonus, refund.","version":"1.0.0","kind":"workflow","body":{"steps":[{"kind":"skill","at":"steps.0","skill":"bonus","input":{"account":"A"},"on_error":[{"kind":"skill","at":"steps.0.on_error.0","skill":"refund","input":{"account":"A"}}]}]},"input_schema":{"type":"object","properties":{}},"uses":["bonus","refund"],"origin":{"file":"/shop/skills/reward.yaml","lines":{"":1,"id":2,"steps":3,"steps.0":4,"steps.0.skill":4,"steps.0.input":5,"steps.0.input.account":5,"steps.0.on_error":6,"steps.0.on_error.0":7,"steps.0.on_error.0.skill":7,"steps.0.on_error.0.input":7,"steps.0.on_error.0.input.account":7},"digest":"d6773effe497593ef48df2fa9399aa67"}}');
INSERT INTO versions VALUES('tip','1.0.0',0,'cc1264dbdfcb722c0004d1e1aac89093','released',1798695999.4730513096,'{"id":"tip","description":"Pay two yuan.","version":"1.0.0","kind":"preset","body":{"skill":"pay","arguments":{"amount":2}},"input_schema":{"type":"object","properties":{}},"uses":["pay"],"origin":{"file":"/shop/skills/tip.yaml","lines":{"":1,"id":2,"description":3,"preset":4,"preset.skill":4,"preset.arguments":4,"preset.arguments.amount":4},"digest":"7edd671d12bb23a550357993278ef131"}}');
CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    content BLOB NOT NULL
, encrypted TEXT);
INSERT INTO blobs VALUES('6b65946de26269ea1036f9ab198eed0d',X'696d706f7274206f730a696d706f7274207369676e616c0a66726f6d20646563696d616c20696d706f727420446563696d616c0a0a66726f6d20736b696c6c6465636b20696d706f727420736b696c6c0a0a646566206c6f67286c696e65293a0a2020202077697468206f70656e286f732e656e7669726f6e5b2242414e4b5f4c4f47225d2c20226122292061732066696c653a0a20202020202020207072696e74286c696e652c2066696c653d66696c65290a0a40736b696c6c0a64656620706179286163636f756e743a207374722c20616d6f756e743a20446563696d616c203d20446563696d616c2831292c2063757272656e63793a20737472203d2022434e592229202d3e207374723a0a2020202022222250617920696e746f20616e206163636f756e742e2222220a202020206c6f67286622706179207b6163636f756e747d22290a202020206d61746368206f732e656e7669726f6e2e67657428662242414e4b5f464154455f7b6163636f756e747d22293a0a20202020202020206361736520226b696c6c6564223a0a2020202020202020202020206f732e6b696c6c286f732e67657470696428292c207369676e616c2e5349474b494c4c290a2020202020202020636173652022637574206f6666223a0a20202020202020202020202072616973652054696d656f75744572726f720a2020202020202020636173652022627567223a0a2020202020202020202020207261697365204b65794572726f7228227265636569707422290a2020202072657475726e20662270616964207b6163636f756e747d220a0a40736b696c6c28617070726f76616c3d54727565290a64656620726566756e64286163636f756e743a2073747229202d3e207374723a0a20202020222222526566756e6420616e206163636f756e742e2222220a202020206c6f67286622726566756e64207b6163636f756e747d22290a2020202072657475726e206622726566756e646564207b6163636f756e747d220a',NULL);
CREATE TABLE verdicts (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    passed INTEGER NOT NULL,
    PRIMARY KEY (model, skill, version)
);
CREATE TABLE hints (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    skill TEXT NOT NULL,
    source TEXT NOT NULL,            -- log or model
    request TEXT NOT NULL,
    added DOUBLE PRECISION NOT NULL
, run TEXT);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at DOUBLE PRECISION NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);
INSERT INTO audit VALUES(1,1798695999.4710681438,'','add','pay','1.0.0');
INSERT INTO audit VALUES(2,1798695999.4713740348,'','add','refund','1.0.0');
INSERT INTO audit VALUES(3,1798695999.4716820716,'','add','bonus','1.0.0');
INSERT INTO audit VALUES(4,1798695999.4719457626,'','add','greet','1.0.0');
INSERT INTO audit VALUES(5,1798695999.4728467464,'','add','payroll','1.0.0');
INSERT INTO audit VALUES(6,1798695999.4729895592,'','add','reward','1.0.0');
INSERT INTO audit VALUES(7,1798695999.4731001853,'','add','tip','1.0.0');
INSERT INTO audit VALUES(8,1798696009.4470496177,'','approve','663e78cb387b1427bcf51','bonus 1.0.0 at call/step/0/approve');
INSERT INTO audit VALUES(9,1798696009.4586889743,'','disable','bonus','1.0.0');
INSERT INTO audit VALUES(10,1798696009.467356205,'','enable','bonus','1.0.0');
INSERT INTO audit VALUES(11,1798696010.1949319839,'','approve','663e78cbec945fc99c796','refund 1.0.0 at call/approve');
CREATE TABLE runs (
    id TEXT PRIMARY KEY,             -- sorts by time
    user_id TEXT NOT NULL,
    session_id TEXT,
    status TEXT NOT NULL,
    owner TEXT,                      -- the process that is driving it
    cancel_requested INTEGER NOT NULL,  -- 0, 1 by its user, or 2 by an operator
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    usage TEXT NOT NULL,
    spec TEXT NOT NULL,
    ending TEXT
, heading TEXT, appended_as TEXT, release_name TEXT);
INSERT INTO runs VALUES('663e78c33f4b292a47ec9','','doubt','done',NULL,0,1798696001.0751218795,0.052448511123657226562,'{"input_tokens":1037,"output_tokens":23,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c33f4b292a47ec9","kind":"ask","request":"Pay A.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"doubt","model":"openai-chat:mock"}','{"status":"done","output":"I cannot tell."}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c4338cebcd35233','','paused_on_doubt','done',NULL,0,1798696002.0755970477,0.047313451766967773437,'{"input_tokens":1037,"output_tokens":23,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c4338cebcd35233","kind":"ask","request":"Pay A.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"paused_on_doubt","model":"openai-chat:mock"}','{"status":"done","output":"I cannot tell."}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c43fd5d56a3bfa4','','paused_on_doubt','paused',NULL,0,1798696002.1252529621,0.0092775821685791015625,'{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c43fd5d56a3bfa4","kind":"call","request":"pay","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"arguments":{"account":"A","amount":"5.00"},"session":"paused_on_doubt","model":"local"}','{"status":"paused"}','{"id":"663e78c43fd5d56a3bfa4","kind":"call","request":"pay","session":"paused_on_doubt","model":"local"}',NULL,NULL);
INSERT INTO runs VALUES('663e78c544d171114c2a7','','paused_ask','done',NULL,0,1798696003.1953041553,0.024630784988403320312,'{"input_tokens":441,"output_tokens":2,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c544d171114c2a7","kind":"ask","request":"Hello.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"paused_ask","model":"openai-chat:mock"}','{"status":"done","output":"Hello!"}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c54bbec855dbf18','','paused_ask','paused',NULL,0,1798696003.2225837707,0.045074462890625,'{"input_tokens":504,"output_tokens":30,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c54bbec855dbf18","kind":"ask","request":"Pay A and refund B.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"paused_ask","model":"openai-chat:mock"}','{"status":"paused"}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c664ed548b1fec0','','paused_after_a_bug','done',NULL,0,1798696004.375292778,0.023626804351806640625,'{"input_tokens":441,"output_tokens":2,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c664ed548b1fec0","kind":"ask","request":"Hello.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"paused_after_a_bug","model":"openai-chat:mock"}','{"status":"done","output":"Hello!"}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c66cb6a40d34ede','','paused_after_a_bug','paused',NULL,0,1798696004.4062168598,0.032779455184936523437,'{"input_tokens":504,"output_tokens":30,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c66cb6a40d34ede","kind":"ask","request":"Pay A and refund B.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"paused_after_a_bug","model":"openai-chat:mock"}','{"status":"paused"}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c75dec4f040c7b4','','killed_ask','running','8d3805256b5d0dd8',0,1798696005.3948841094,0.0,'{}','{"id":"663e78c75dec4f040c7b4","kind":"ask","request":"Pay A.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"killed_ask","model":"openai-chat:mock"}',NULL,NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c81cee00403da40','','failed_ask','failed',NULL,0,1798696006.177268505,0.02945804595947265625,'{"input_tokens":441,"output_tokens":14,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c81cee00403da40","kind":"ask","request":"Pay A.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"failed_ask","model":"openai-chat:mock"}','{"status":"failed","failure":{"kind":"model","message":""}}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c90c80347c13a42','','killed_in_a_write','running','9a283c281f64a597',0,1798696007.1584796905,0.0,'{}','{"id":"663e78c90c80347c13a42","kind":"ask","request":"Pay both.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"killed_in_a_write","model":"openai-chat:mock"}',NULL,NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78c9c859810af8c97','','paused_workflow','paused',NULL,0,1798696007.9277672767,0.077901124954223632812,'{"input_tokens":16,"output_tokens":3,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78c9c859810af8c97","kind":"call","request":"payroll","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"arguments":{"accounts":["A","B","C"]},"session":"paused_workflow","model":"openai-chat:mock"}','{"status":"paused"}','{"id":"663e78c9c859810af8c97","kind":"call","request":"payroll","session":"paused_workflow","model":"openai-chat:mock"}',NULL,NULL);
INSERT INTO runs VALUES('663e78caaab0dc68a21e8','','killed_workflow','running','aa2587dd07e3d1e5',0,1798696008.8550648689,0.0,'{}','{"id":"663e78caaab0dc68a21e8","kind":"call","request":"payroll","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"arguments":{"accounts":["A","C","D"]},"session":"killed_workflow","model":"openai-chat:mock"}',NULL,'{"id":"663e78caaab0dc68a21e8","kind":"call","request":"payroll","session":"killed_workflow","model":"openai-chat:mock"}',NULL,NULL);
INSERT INTO runs VALUES('663e78cb387b1427bcf51','','refused_preset','paused',NULL,0,1798696009.4355828762,0.030837535858154296875,'{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78cb387b1427bcf51","kind":"call","request":"reward","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900.0,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"refused_preset","model":"local"}','{"status":"paused"}',NULL,NULL,NULL);
INSERT INTO runs VALUES('663e78cbec945fc99c796','','approved_call','paused',NULL,0,1798696010.173779726,0.016252756118774414062,'{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78cbec945fc99c796","kind":"call","request":"refund","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"arguments":{"account":"A"},"session":"approved_call","model":"local"}','{"status":"paused"}','{"id":"663e78cbec945fc99c796","kind":"call","request":"refund","session":"approved_call","model":"local"}',NULL,NULL);
INSERT INTO runs VALUES('663e78ccaabd69c2ba3d0','','paused_reply','paused',NULL,0,1798696010.9560210704,0.023936748504638671875,'{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}','{"id":"663e78ccaabd69c2ba3d0","kind":"reply","request":"Pay A and refund B.","engine":2,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"session":"paused_reply","model":"local","history":[{"type":"user","text":"Pay A and refund B."}],"message_id":"663e78ccaabd69c2ba3d0"}','{"status":"paused"}','{"id":"663e78ccaabd69c2ba3d0","kind":"reply","request":"Pay A and refund B.","session":"paused_reply","model":"local"}',NULL,NULL);
CREATE TABLE steps (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (run, key)
);
INSERT INTO steps VALUES(3,'663e78c33f4b292a47ec9','recall','recall',1798696001.0901601314,0.000386714935302734375,'{}');
INSERT INTO steps VALUES(4,'663e78c33f4b292a47ec9','select','select',1798696001.0906100273,0.00274372100830078125,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(5,'663e78c33f4b292a47ec9','turn/0/model','model',1798696001.0934383869,0.002064228057861328125,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\",\"amount\":\"5.00\"}"}],"usage":{"input_tokens":441,"output_tokens":19,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(6,'663e78c33f4b292a47ec9','turn/0/call/0/prepare','prepare',1798696001.0955855846,0.0073812007904052734375,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"5.00","currency":"CNY"},"sources":{"account":"user","amount":"model","currency":"default"},"fingerprint":"170e471e31cde3bf2a5574b4d9d72ca8"}');
INSERT INTO steps VALUES(7,'663e78c33f4b292a47ec9','turn/0/call/0/invoke.0','invoke',1798696001.1030430794,0.0227985382080078125,'{"failure":{"kind":"transient","message":"Something that the skill relies on is unavailable (TimeoutError). Its outcome is unknown.","hint":"It may or may not have taken effect. Do not repeat it: check its effect, or tell the user.","detail":"Traceback (most recent call last):\n  File \"/shop/.skilldeck/code/a77f92adc25773d65f1b3cdf2b76e711/bank.py\", line 19, in pay\n    raise TimeoutError\nTimeoutError\n","advice":"It may or may not have taken effect. Do not repeat it: check its effect.","raised":"TimeoutError","in_doubt":true},"$templates":{"failure":{"message":["{message} Its outcome is unknown.",["{message} ({error}).",["Something that the skill relies on is unavailable"],12]],"hint":["{advice}, or tell the user.",["It may or may not have taken effect. Do not repeat it: check its effect"]],"advice":["{advice}.",["It may or may not have taken effect. Do not repeat it: check its effect"]]}}}');
INSERT INTO steps VALUES(8,'663e78c33f4b292a47ec9','turn/1/model','model',1798696001.1270027161,0.0003983974456787109375,'{"type":"assistant","text":"I cannot tell.","usage":{"input_tokens":596,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(9,'663e78c4338cebcd35233','recall','recall',1798696002.0905940532,0.000358104705810546875,'{}');
INSERT INTO steps VALUES(10,'663e78c4338cebcd35233','select','select',1798696002.0910179614,0.002824306488037109375,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(11,'663e78c4338cebcd35233','turn/0/model','model',1798696002.0939240455,0.001527309417724609375,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\",\"amount\":\"5.00\"}"}],"usage":{"input_tokens":441,"output_tokens":19,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(12,'663e78c4338cebcd35233','turn/0/call/0/prepare','prepare',1798696002.0955274104,0.0075228214263916015625,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"5.00","currency":"CNY"},"sources":{"account":"user","amount":"model","currency":"default"},"fingerprint":"2937d1c1b183af4a94ef5d08e3e87455"}');
INSERT INTO steps VALUES(13,'663e78c4338cebcd35233','turn/0/call/0/invoke.0','invoke',1798696002.1031286716,0.017567157745361328125,'{"failure":{"kind":"transient","message":"Something that the skill relies on is unavailable (TimeoutError). Its outcome is unknown.","hint":"It may or may not have taken effect. Do not repeat it: check its effect, or tell the user.","detail":"Traceback (most recent call last):\n  File \"/shop/.skilldeck/code/a77f92adc25773d65f1b3cdf2b76e711/bank.py\", line 19, in pay\n    raise TimeoutError\nTimeoutError\n","advice":"It may or may not have taken effect. Do not repeat it: check its effect.","raised":"TimeoutError","in_doubt":true},"$templates":{"failure":{"message":["{message} Its outcome is unknown.",["{message} ({error}).",["Something that the skill relies on is unavailable"],12]],"hint":["{advice}, or tell the user.",["It may or may not have taken effect. Do not repeat it: check its effect"]],"advice":["{advice}.",["It may or may not have taken effect. Do not repeat it: check its effect"]]}}}');
INSERT INTO steps VALUES(14,'663e78c4338cebcd35233','turn/1/model','model',1798696002.1221954823,0.00050640106201171875,'{"type":"assistant","text":"I cannot tell.","usage":{"input_tokens":596,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(15,'663e78c43fd5d56a3bfa4','call/prepare','prepare',1798696002.1307642459,0.000523090362548828125,'{"skill":"pay","version":"1.0.0","effect":"write","arguments":{"account":"A","amount":"5.00","currency":"CNY"},"fingerprint":"2937d1c1b183af4a94ef5d08e3e87455"}');
INSERT INTO steps VALUES(16,'663e78c43fd5d56a3bfa4','call/invoke.0','invoke',1798696002.1313393115,0.0010621547698974609375,'{"in_doubt":["663e78c4338cebcd35233/turn/0/call/0/invoke.0"]}');
INSERT INTO steps VALUES(17,'663e78c544d171114c2a7','recall','recall',1798696003.2101488113,0.000394344329833984375,'{}');
INSERT INTO steps VALUES(18,'663e78c544d171114c2a7','select','select',1798696003.2106053829,0.0026795864105224609375,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(19,'663e78c544d171114c2a7','turn/0/model','model',1798696003.21336627,0.0063765048980712890625,'{"type":"assistant","text":"Hello!","usage":{"input_tokens":441,"output_tokens":2,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(20,'663e78c54bbec855dbf18','recall','recall',1798696003.2233741282,0.0007770061492919921875,'{"last":3,"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}');
INSERT INTO steps VALUES(21,'663e78c54bbec855dbf18','select','select',1798696003.2241876125,0.0001466274261474609375,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(22,'663e78c54bbec855dbf18','turn/0/model','model',1798696003.2244021893,0.00078105926513671875,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"},{"id":"call_2","name":"refund","arguments":"{\"account\":\"B\"}"}],"usage":{"input_tokens":504,"output_tokens":30,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(23,'663e78c54bbec855dbf18','turn/0/call/0/prepare','prepare',1798696003.2252495288,0.0060923099517822265625,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"1","currency":"CNY"},"sources":{"account":"user","amount":"default","currency":"default"},"fingerprint":"5c60e071db9465241852e5ed0eacbeca"}');
INSERT INTO steps VALUES(24,'663e78c54bbec855dbf18','turn/0/call/0/invoke.0','invoke',1798696003.2314069271,0.027374505996704101562,'{"value":"paid A"}');
INSERT INTO steps VALUES(25,'663e78c54bbec855dbf18','turn/0/call/1/prepare','prepare',1798696003.2603845596,0.000979900360107421875,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"call_id":"call_2","arguments":{"account":"B"},"sources":{"account":"user"},"fingerprint":"947a875483fdaf6d150a66b99cdd4d28"}');
INSERT INTO steps VALUES(26,'663e78c664ed548b1fec0','recall','recall',1798696004.3939075469,0.000392913818359375,'{}');
INSERT INTO steps VALUES(27,'663e78c664ed548b1fec0','select','select',1798696004.3943538666,0.002457141876220703125,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(28,'663e78c664ed548b1fec0','turn/0/model','model',1798696004.3969182968,0.00185108184814453125,'{"type":"assistant","text":"Hello!","usage":{"input_tokens":441,"output_tokens":2,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(29,'663e78c66cb6a40d34ede','recall','recall',1798696004.407207489,0.00080204010009765625,'{"last":5,"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}');
INSERT INTO steps VALUES(30,'663e78c66cb6a40d34ede','select','select',1798696004.4080400467,0.0001370906829833984375,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(31,'663e78c66cb6a40d34ede','turn/0/model','model',1798696004.4082388877,0.0008118152618408203125,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"},{"id":"call_2","name":"refund","arguments":"{\"account\":\"B\"}"}],"usage":{"input_tokens":504,"output_tokens":30,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(32,'663e78c66cb6a40d34ede','turn/0/call/0/prepare','prepare',1798696004.4091155529,0.00276660919189453125,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"1","currency":"CNY"},"sources":{"account":"user","amount":"default","currency":"default"},"fingerprint":"d40c1475dc3a9a2923c8a7e324054353"}');
INSERT INTO steps VALUES(33,'663e78c66cb6a40d34ede','turn/0/call/0/invoke.0','invoke',1798696004.4119296073,0.023451328277587890625,'{"failure":{"kind":"internal","message":"The skill failed with an internal error. Its outcome is unknown.","hint":"It may or may not have taken effect. Do not repeat it: check its effect, or tell the user.","detail":"Traceback (most recent call last):\n  File \"/shop/.skilldeck/code/a77f92adc25773d65f1b3cdf2b76e711/bank.py\", line 21, in pay\n    raise KeyError(\"receipt\")\nKeyError: ''receipt''\n","advice":"It may or may not have taken effect. Do not repeat it: check its effect.","raised":"KeyError: ''receipt''","in_doubt":true},"$templates":{"failure":{"message":["{message} Its outcome is unknown.",["{message}.",["The skill failed with an internal error"]]],"hint":["{advice}, or tell the user.",["It may or may not have taken effect. Do not repeat it: check its effect"]],"advice":["{advice}.",["It may or may not have taken effect. Do not repeat it: check its effect"]]}}}');
INSERT INTO steps VALUES(34,'663e78c66cb6a40d34ede','turn/0/call/1/prepare','prepare',1798696004.4368035792,0.0008356571197509765625,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"call_id":"call_2","arguments":{"account":"B"},"sources":{"account":"user"},"fingerprint":"25dd899f67a651997a8ad8dce5b749e4"}');
INSERT INTO steps VALUES(35,'663e78c75dec4f040c7b4','recall','recall',1798696005.402645111,0.0003688335418701171875,'{}');
INSERT INTO steps VALUES(36,'663e78c75dec4f040c7b4','select','select',1798696005.4030652045,0.0022299289703369140625,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(37,'663e78c75dec4f040c7b4','turn/0/model','model',1798696005.4053668976,0.0017683506011962890625,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"}],"usage":{"input_tokens":441,"output_tokens":14,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(38,'663e78c75dec4f040c7b4','turn/0/call/0/prepare','prepare',1798696005.4071998596,0.0065882205963134765625,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"1","currency":"CNY"},"sources":{"account":"user","amount":"default","currency":"default"},"fingerprint":"3f14a9249f011bef84604e09e4b63a33"}');
INSERT INTO steps VALUES(39,'663e78c75dec4f040c7b4','turn/0/call/0/invoke.0','invoke',1798696005.4138884544,0.017486810684204101562,'{"value":"paid A"}');
INSERT INTO steps VALUES(40,'663e78c81cee00403da40','recall','recall',1798696006.1802067756,0.000238895416259765625,'{}');
INSERT INTO steps VALUES(41,'663e78c81cee00403da40','select','select',1798696006.1804986,0.002866268157958984375,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(42,'663e78c81cee00403da40','turn/0/model','model',1798696006.1834409237,0.00158786773681640625,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"}],"usage":{"input_tokens":441,"output_tokens":14,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(43,'663e78c81cee00403da40','turn/0/call/0/prepare','prepare',1798696006.1851015091,0.0029323101043701171875,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"1","currency":"CNY"},"sources":{"account":"user","amount":"default","currency":"default"},"fingerprint":"3e01c0e00da71c1670fa889c6d8fc640"}');
INSERT INTO steps VALUES(44,'663e78c81cee00403da40','turn/0/call/0/invoke.0','invoke',1798696006.1881020069,0.015239715576171875,'{"value":"paid A"}');
INSERT INTO steps VALUES(45,'663e78c81cee00403da40','turn/1/model','model',1798696006.2063336372,0.000232696533203125,'{"type":"assistant","model":"openai-chat:mock","failure":{"kind":"model","message":""}}');
INSERT INTO steps VALUES(46,'663e78c90c80347c13a42','recall','recall',1798696007.1656529903,0.0003297328948974609375,'{}');
INSERT INTO steps VALUES(47,'663e78c90c80347c13a42','select','select',1798696007.1660382747,0.00225067138671875,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(48,'663e78c90c80347c13a42','turn/0/model','model',1798696007.168359518,0.0015432834625244140625,'{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"},{"id":"call_2","name":"pay","arguments":"{\"account\":\"B\"}"}],"usage":{"input_tokens":441,"output_tokens":29,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}');
INSERT INTO steps VALUES(49,'663e78c90c80347c13a42','turn/0/call/0/prepare','prepare',1798696007.1699695587,0.0022947788238525390625,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_1","arguments":{"account":"A","amount":"1","currency":"CNY"},"sources":{"account":"model","amount":"default","currency":"default"},"fingerprint":"ff09c371cd45a29c28332fb37b2515d3"}');
INSERT INTO steps VALUES(50,'663e78c90c80347c13a42','turn/0/call/0/invoke.0','invoke',1798696007.1723153591,0.015319585800170898437,'{"value":"paid A"}');
INSERT INTO steps VALUES(51,'663e78c90c80347c13a42','turn/0/call/1/prepare','prepare',1798696007.1888542175,0.0007169246673583984375,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"call_2","arguments":{"account":"B","amount":"1","currency":"CNY"},"sources":{"account":"model","amount":"default","currency":"default"},"fingerprint":"52068f40b0f9d34d788a72524647aa56"}');
INSERT INTO steps VALUES(52,'663e78c9c859810af8c97','call/prepare','prepare',1798696007.9337267875,0.0014598369598388671875,'{"skill":"payroll","version":"1.0.0","kind":"workflow","effect":"write","arguments":{"accounts":["A","B","C"]},"fingerprint":"8a3546591f010ba4c6e4992430167f69"}');
INSERT INTO steps VALUES(53,'663e78c9c859810af8c97','call/authorise.0','authorise',1798696007.9352447986,0.00206279754638671875,'null');
INSERT INTO steps VALUES(54,'663e78c9c859810af8c97','call/step/0/prepare','prepare',1798696007.943013668,0.00057697296142578125,'{"skill":"greet","version":"1.0.0","kind":"prompt","arguments":{"name":"staff"}}');
INSERT INTO steps VALUES(55,'663e78c9c859810af8c97','call/step/0/authorise.0','authorise',1798696007.9436335564,0.000442981719970703125,'null');
INSERT INTO steps VALUES(56,'663e78c9c859810af8c97','call/step/0/turn/0/model','model',1798696007.9443080424,0.0003702640533447265625,'{"type":"assistant","text":"Dear staff","usage":{"input_tokens":16,"output_tokens":3,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock"}');
INSERT INTO steps VALUES(57,'663e78c9c859810af8c97','call/step/0/conclude','conclude',1798696007.9447097778,6.89029693603515625e-05,'{"value":"Dear staff"}');
INSERT INTO steps VALUES(58,'663e78c9c859810af8c97','call/step/1.item.0/0/0/prepare','prepare',1798696007.9448816775,0.0056793689727783203125,'{"skill":"tip","version":"1.0.0","kind":"preset","effect":"write","arguments":{"account":"A","currency":"CNY"},"fingerprint":"5a8809cede6aa6a511191411db67a1ea"}');
INSERT INTO steps VALUES(59,'663e78c9c859810af8c97','call/step/1.item.0/0/0/authorise.0','authorise',1798696007.9506282806,0.000919342041015625,'null');
INSERT INTO steps VALUES(60,'663e78c9c859810af8c97','call/step/1.item.0/0/0/target/prepare','prepare',1798696007.9518978595,0.0075376033782958984375,'{"skill":"pay","version":"1.0.0","effect":"write","arguments":{"account":"A","currency":"CNY","amount":2},"fingerprint":"94dfc7af515be1c4807d44fb041588d2"}');
INSERT INTO steps VALUES(61,'663e78c9c859810af8c97','call/step/1.item.0/0/0/target/invoke.0','invoke',1798696007.9594824313,0.02707195281982421875,'{"value":"paid A"}');
INSERT INTO steps VALUES(62,'663e78c9c859810af8c97','call/step/1.item.0/0/0/conclude','conclude',1798696007.9872117042,0.000120639801025390625,'{"value":"paid A"}');
INSERT INTO steps VALUES(63,'663e78c9c859810af8c97','call/step/1.item.0/0/1.when','note',1798696007.9874541759,4.291534423828125e-06,'{"type":"note","text":"refund: `${account == ''B''}` is false, so it is skipped","$templates":{"text":["{step}: `{when}` is false, {then}",6,17,["so it is skipped"]]}}');
INSERT INTO steps VALUES(64,'663e78c9c859810af8c97','call/step/1.item.1/0/0/prepare','prepare',1798696007.9875056743,0.0002288818359375,'{"skill":"tip","version":"1.0.0","kind":"preset","effect":"write","arguments":{"account":"B","currency":"CNY"},"fingerprint":"f6f2ff17289cdc5bdf2710621ec56262"}');
INSERT INTO steps VALUES(65,'663e78c9c859810af8c97','call/step/1.item.1/0/0/authorise.0','authorise',1798696007.9877488613,0.0003025531768798828125,'null');
INSERT INTO steps VALUES(66,'663e78c9c859810af8c97','call/step/1.item.1/0/0/target/prepare','prepare',1798696007.9881036281,0.000136852264404296875,'{"skill":"pay","version":"1.0.0","effect":"write","arguments":{"account":"B","currency":"CNY","amount":2},"fingerprint":"697914381decceda799d16ec8a000b54"}');
INSERT INTO steps VALUES(67,'663e78c9c859810af8c97','call/step/1.item.1/0/0/target/invoke.0','invoke',1798696007.9882514476,0.014805078506469726562,'{"value":"paid B"}');
INSERT INTO steps VALUES(68,'663e78c9c859810af8c97','call/step/1.item.1/0/0/conclude','conclude',1798696008.0035824775,8.98838043212890625e-05,'{"value":"paid B"}');
INSERT INTO steps VALUES(69,'663e78c9c859810af8c97','call/step/1.item.1/0/1/prepare','prepare',1798696008.0037682056,0.0006351470947265625,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"account":"B"},"fingerprint":"5031f5ad14d7290238de969b8d5ea82c"}');
INSERT INTO steps VALUES(70,'663e78caaab0dc68a21e8','call/prepare','prepare',1798696008.8705844879,0.00171661376953125,'{"skill":"payroll","version":"1.0.0","kind":"workflow","effect":"write","arguments":{"accounts":["A","C","D"]},"fingerprint":"01f5e104fb6b7aee3da7687d192fdab2"}');
INSERT INTO steps VALUES(71,'663e78caaab0dc68a21e8','call/authorise.0','authorise',1798696008.8724048137,0.002984523773193359375,'null');
INSERT INTO steps VALUES(72,'663e78caaab0dc68a21e8','call/step/0/prepare','prepare',1798696008.8767373561,0.000572681427001953125,'{"skill":"greet","version":"1.0.0","kind":"prompt","arguments":{"name":"staff"}}');
INSERT INTO steps VALUES(73,'663e78caaab0dc68a21e8','call/step/0/authorise.0','authorise',1798696008.8773488998,0.000602245330810546875,'null');
INSERT INTO steps VALUES(74,'663e78caaab0dc68a21e8','call/step/0/turn/0/model','model',1798696008.8782408237,0.000458240509033203125,'{"type":"assistant","text":"Dear staff","usage":{"input_tokens":16,"output_tokens":3,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock"}');
INSERT INTO steps VALUES(75,'663e78caaab0dc68a21e8','call/step/0/conclude','conclude',1798696008.8787345886,6.31809234619140625e-05,'{"value":"Dear staff"}');
INSERT INTO steps VALUES(76,'663e78caaab0dc68a21e8','call/step/1.item.0/0/0/prepare','prepare',1798696008.8789095878,0.0008389949798583984375,'{"skill":"tip","version":"1.0.0","kind":"preset","effect":"write","arguments":{"account":"A","currency":"CNY"},"fingerprint":"67746899ab06d2b1b8558d17d4220b5c"}');
INSERT INTO steps VALUES(77,'663e78caaab0dc68a21e8','call/step/1.item.0/0/0/authorise.0','authorise',1798696008.8797786235,0.0006816387176513671875,'null');
INSERT INTO steps VALUES(78,'663e78caaab0dc68a21e8','call/step/1.item.0/0/0/target/prepare','prepare',1798696008.8807640075,0.00333309173583984375,'{"skill":"pay","version":"1.0.0","effect":"write","arguments":{"account":"A","currency":"CNY","amount":2},"fingerprint":"f6423f78cd527b21ca927324b2a3e6fc"}');
INSERT INTO steps VALUES(79,'663e78caaab0dc68a21e8','call/step/1.item.0/0/0/target/invoke.0','invoke',1798696008.8841392993,0.0075542926788330078125,'{"value":"paid A"}');
INSERT INTO steps VALUES(80,'663e78caaab0dc68a21e8','call/step/1.item.0/0/0/conclude','conclude',1798696008.8926887512,0.0001618862152099609375,'{"value":"paid A"}');
INSERT INTO steps VALUES(81,'663e78caaab0dc68a21e8','call/step/1.item.0/0/1.when','note',1798696008.8929803371,5.245208740234375e-06,'{"type":"note","text":"refund: `${account == ''B''}` is false, so it is skipped","$templates":{"text":["{step}: `{when}` is false, {then}",6,17,["so it is skipped"]]}}');
INSERT INTO steps VALUES(82,'663e78caaab0dc68a21e8','call/step/1.item.1/0/0/prepare','prepare',1798696008.8930370807,0.000292301177978515625,'{"skill":"tip","version":"1.0.0","kind":"preset","effect":"write","arguments":{"account":"C","currency":"CNY"},"fingerprint":"3f21b5080bff9f9370acd15ab37cfd90"}');
INSERT INTO steps VALUES(83,'663e78caaab0dc68a21e8','call/step/1.item.1/0/0/authorise.0','authorise',1798696008.893351078,0.0004999637603759765625,'null');
INSERT INTO steps VALUES(84,'663e78caaab0dc68a21e8','call/step/1.item.1/0/0/target/prepare','prepare',1798696008.8939206599,0.0001866817474365234375,'{"skill":"pay","version":"1.0.0","effect":"write","arguments":{"account":"C","currency":"CNY","amount":2},"fingerprint":"72a3fc17feb3273666a675e026042105"}');
INSERT INTO steps VALUES(85,'663e78cb387b1427bcf51','call/prepare','prepare',1798696009.4369001388,0.001101016998291015625,'{"skill":"reward","version":"1.0.0","kind":"workflow","effect":"write","fingerprint":"3255c6332e93cc82825ad506e81abffe"}');
INSERT INTO steps VALUES(86,'663e78cb387b1427bcf51','call/authorise.0','authorise',1798696009.4380512237,0.00230121612548828125,'null');
INSERT INTO steps VALUES(87,'663e78cb387b1427bcf51','call/step/0/prepare','prepare',1798696009.4420435429,0.0009248256683349609375,'{"skill":"bonus","version":"1.0.0","kind":"preset","effect":"write","approval":true,"arguments":{"account":"A","currency":"CNY"},"fingerprint":"66e97beaaa5c329503280e26e495dbc7"}');
INSERT INTO steps VALUES(88,'663e78cb387b1427bcf51','call/step/0/approve','approve',1798696009.4623384475,0.0006198883056640625,'{"approved":true}');
INSERT INTO steps VALUES(89,'663e78cb387b1427bcf51','call/step/0/authorise.0','authorise',1798696009.4629950522,0.00038909912109375,'{"failure":{"kind":"unavailable","message":"bonus cannot run: it is disabled (`skilldeck enable bonus`)."},"$templates":{"failure":{"message":["{skill} cannot run: {obstacle}.",5,["it is disabled (`skilldeck enable {skill}`)",5]]}}}');
INSERT INTO steps VALUES(90,'663e78cb387b1427bcf51','call/step/0/conclude','conclude',1798696009.4634115696,2.1457672119140625e-05,'{"failure":{"kind":"unavailable","message":"bonus cannot run: it is disabled (`skilldeck enable bonus`)."},"$templates":{"failure":{"message":["{skill} cannot run: {obstacle}.",5,["it is disabled (`skilldeck enable {skill}`)",5]]}}}');
INSERT INTO steps VALUES(91,'663e78cb387b1427bcf51','call/step/0.failed','note',1798696009.4634964466,3.0994415283203125e-06,'{"type":"note","text":"reward (line 4) failed in bonus. bonus cannot run: it is disabled (`skilldeck enable bonus`). So `on_error` runs.","$templates":{"text":["{message} So {then}.",["{place} failed in {step}. {message}",["{skill} (line {line})",6,1],5,["{skill} cannot run: {obstacle}.",5,["it is disabled (`skilldeck enable {skill}`)",5]]],["`on_error` runs"]]}}');
INSERT INTO steps VALUES(92,'663e78cb387b1427bcf51','call/step/0.error/0/prepare','prepare',1798696009.4635310173,0.0013358592987060546875,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"account":"A"},"fingerprint":"c0050ac94a4805914845e5554cd7989d"}');
INSERT INTO steps VALUES(93,'663e78cbec945fc99c796','call/prepare','prepare',1798696010.1831996441,0.002150058746337890625,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"account":"A"},"fingerprint":"80767b43366401ab984150c80d8b7f77"}');
INSERT INTO steps VALUES(94,'663e78ccaabd69c2ba3d0','select','select',1798696010.9555139541,0.0,'{"skills":[{"skill":"bonus","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"greet","version":"1.0.0","effect":"read","why":"all usable skills fit"},{"skill":"pay","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"payroll","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"refund","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"reward","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"tip","version":"1.0.0","effect":"write","why":"all usable skills fit"}],"$templates":{"skills":{"0":{"why":["all usable skills fit"]},"1":{"why":["all usable skills fit"]},"2":{"why":["all usable skills fit"]},"3":{"why":["all usable skills fit"]},"4":{"why":["all usable skills fit"]},"5":{"why":["all usable skills fit"]},"6":{"why":["all usable skills fit"]}}}}');
INSERT INTO steps VALUES(95,'663e78ccaabd69c2ba3d0','turn/0/model','model',1798696010.955528736,0.0,'{"type":"assistant","calls":[{"id":"c1","name":"pay","arguments":"{\"account\": \"A\"}"},{"id":"c2","name":"refund","arguments":"{\"account\": \"B\"}"}],"usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0,"cache_write_tokens":0,"cost":null}}');
INSERT INTO steps VALUES(96,'663e78ccaabd69c2ba3d0','turn/0/call/0/prepare','prepare',1798696010.9595015048,0.002453327178955078125,'{"skill":"pay","version":"1.0.0","effect":"write","call_id":"c1","arguments":{"account":"A","amount":"1","currency":"CNY"},"sources":{"account":"user","amount":"default","currency":"default"},"fingerprint":"bedacf4a329cbc1391cfaa1277b16b3e"}');
INSERT INTO steps VALUES(97,'663e78ccaabd69c2ba3d0','turn/0/call/0/invoke.0','invoke',1798696010.9620072841,0.010427236557006835937,'{"value":"paid A"}');
INSERT INTO steps VALUES(98,'663e78ccaabd69c2ba3d0','turn/0/call/1/prepare','prepare',1798696010.9778780936,0.0007264614105224609375,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"call_id":"c2","arguments":{"account":"B"},"sources":{"account":"user"},"fingerprint":"6d967ecb5393b747e8db0df64dd00229"}');
CREATE TABLE approvals (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    reason TEXT NOT NULL,
    asked DOUBLE PRECISION NOT NULL,
    prepared TEXT NOT NULL,
    decision TEXT, fingerprint TEXT NOT NULL DEFAULT '', request TEXT NOT NULL DEFAULT '', origin TEXT NOT NULL DEFAULT '', earlier TEXT NOT NULL DEFAULT '[]', question TEXT, expires DOUBLE PRECISION, decided DOUBLE PRECISION,
    PRIMARY KEY (run, key)
);
INSERT INTO approvals VALUES('663e78c43fd5d56a3bfa4','call/approve.0','outcome_unknown',1798696002.1340825557,'{"skill":"pay","version":"1.0.0","effect":"write","arguments":{"account":"A","amount":"5.00","currency":"CNY"},"fingerprint":"2937d1c1b183af4a94ef5d08e3e87455"}',NULL,'2937d1c1b183af4a94ef5d08e3e87455','663e78c43fd5d56a3bfa4','663e78c43fd5d56a3bfa4/call','[{"run":"663e78c4338cebcd35233","arguments":{"account":"A","amount":"5.00","currency":"CNY"}}]','{"reason":"outcome_unknown","language":"en"}',NULL,NULL);
INSERT INTO approvals VALUES('663e78c54bbec855dbf18','turn/0/call/1/approve','approval',1798696003.266988039,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"call_id":"call_2","arguments":{"account":"B"},"sources":{"account":"user"},"fingerprint":"947a875483fdaf6d150a66b99cdd4d28"}',NULL,'947a875483fdaf6d150a66b99cdd4d28','663e78c54bbec855dbf18','663e78c54bbec855dbf18/turn/0/call/1','[]','{"reason":"approval","language":"en"}',NULL,NULL);
INSERT INTO approvals VALUES('663e78c66cb6a40d34ede','turn/0/call/1/approve','approval',1798696004.4385347365,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"call_id":"call_2","arguments":{"account":"B"},"sources":{"account":"user"},"fingerprint":"25dd899f67a651997a8ad8dce5b749e4"}',NULL,'25dd899f67a651997a8ad8dce5b749e4','663e78c66cb6a40d34ede','663e78c66cb6a40d34ede/turn/0/call/1','[]','{"reason":"approval","language":"en"}',NULL,NULL);
INSERT INTO approvals VALUES('663e78c9c859810af8c97','call/step/1.item.1/0/1/approve','approval',1798696008.0051767826,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"account":"B"},"fingerprint":"5031f5ad14d7290238de969b8d5ea82c"}',NULL,'5031f5ad14d7290238de969b8d5ea82c','663e78c9c859810af8c97','663e78c9c859810af8c97/call','[]','{"reason":"approval","language":"en"}',NULL,NULL);
INSERT INTO approvals VALUES('663e78cb387b1427bcf51','call/step/0/approve','approval',1798696009.4441704749,'{"skill":"bonus","version":"1.0.0","kind":"preset","effect":"write","approval":true,"arguments":{"account":"A","currency":"CNY"},"fingerprint":"66e97beaaa5c329503280e26e495dbc7"}','{"approved":true}','66e97beaaa5c329503280e26e495dbc7','663e78cb387b1427bcf51','663e78cb387b1427bcf51/call','[]','{"reason":"approval","language":"en"}',NULL,1798696009.4470441341);
INSERT INTO approvals VALUES('663e78cb387b1427bcf51','call/step/0.error/0/approve','approval',1798696009.4658782482,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"account":"A"},"fingerprint":"c0050ac94a4805914845e5554cd7989d"}',NULL,'c0050ac94a4805914845e5554cd7989d','663e78cb387b1427bcf51','663e78cb387b1427bcf51/call','[]','{"reason":"approval","language":"en"}',NULL,NULL);
INSERT INTO approvals VALUES('663e78cbec945fc99c796','call/approve','approval',1798696010.1893627643,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"account":"A"},"fingerprint":"80767b43366401ab984150c80d8b7f77"}','{"approved":true}','80767b43366401ab984150c80d8b7f77','663e78cbec945fc99c796','663e78cbec945fc99c796/call','[]','{"reason":"approval","language":"en"}',NULL,1798696010.1949219703);
INSERT INTO approvals VALUES('663e78ccaabd69c2ba3d0','turn/0/call/1/approve','approval',1798696010.9795508385,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"call_id":"c2","arguments":{"account":"B"},"sources":{"account":"user"},"fingerprint":"6d967ecb5393b747e8db0df64dd00229"}',NULL,'6d967ecb5393b747e8db0df64dd00229','663e78ccaabd69c2ba3d0','663e78ccaabd69c2ba3d0/turn/0/call/1','[]','{"reason":"approval","language":"en"}',NULL,NULL);
CREATE TABLE exchanges (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,             -- of the user and the session
    run TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL
, first_recalled BIGINT NOT NULL DEFAULT 0, continued_after INTEGER);
INSERT INTO exchanges VALUES(1,'92082aaa764e7b5d34a2298c331a29e0','663e78c33f4b292a47ec9','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Pay A."},{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\",\"amount\":\"5.00\"}"}],"usage":{"input_tokens":441,"output_tokens":19,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"},{"type":"result","call_id":"call_1","name":"pay","content":"{\"ok\":false,\"error\":{\"kind\":\"transient\",\"message\":\"Something that the skill relies on is unavailable (TimeoutError). Its outcome is unknown.\",\"hint\":\"It may or may not have taken effect. Do not repeat it: check its effect, or tell the user.\"}}","ok":false},{"type":"assistant","text":"I cannot tell.","usage":{"input_tokens":596,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}],"earlier":{}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
INSERT INTO exchanges VALUES(2,'c1eefb4c89b1887c22d7e7df81d29399','663e78c4338cebcd35233','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Pay A."},{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\",\"amount\":\"5.00\"}"}],"usage":{"input_tokens":441,"output_tokens":19,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"},{"type":"result","call_id":"call_1","name":"pay","content":"{\"ok\":false,\"error\":{\"kind\":\"transient\",\"message\":\"Something that the skill relies on is unavailable (TimeoutError). Its outcome is unknown.\",\"hint\":\"It may or may not have taken effect. Do not repeat it: check its effect, or tell the user.\"}}","ok":false},{"type":"assistant","text":"I cannot tell.","usage":{"input_tokens":596,"output_tokens":4,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}],"earlier":{}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
INSERT INTO exchanges VALUES(3,'1c1a79b9fe42503a726cc06594bd551e','663e78c544d171114c2a7','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Hello."},{"type":"assistant","text":"Hello!","usage":{"input_tokens":441,"output_tokens":2,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}],"earlier":{}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
INSERT INTO exchanges VALUES(4,'1c1a79b9fe42503a726cc06594bd551e','663e78c54bbec855dbf18','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Pay A and refund B."},{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"},{"id":"call_2","name":"refund","arguments":"{\"account\":\"B\"}"}],"usage":{"input_tokens":504,"output_tokens":30,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"},{"type":"result","call_id":"call_1","name":"pay","content":"{\"ok\":true,\"result\":\"paid A\"}"},{"type":"result","call_id":"call_2","name":"refund","content":"{\"ok\":false,\"error\":{\"kind\":\"permission\",\"message\":\"This call was put to a person, and goes no further until they decide.\",\"hint\":\"Do not make it again, unless the user says that it was cancelled. Tell the user that it waits.\"}}","ok":false}],"earlier":{"last":3,"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
INSERT INTO exchanges VALUES(5,'179d39c239aa7db5956a3c356f7540e3','663e78c664ed548b1fec0','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Hello."},{"type":"assistant","text":"Hello!","usage":{"input_tokens":441,"output_tokens":2,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"}],"earlier":{}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
INSERT INTO exchanges VALUES(6,'179d39c239aa7db5956a3c356f7540e3','663e78c66cb6a40d34ede','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Pay A and refund B."},{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"},{"id":"call_2","name":"refund","arguments":"{\"account\":\"B\"}"}],"usage":{"input_tokens":504,"output_tokens":30,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"},{"type":"result","call_id":"call_1","name":"pay","content":"{\"ok\":false,\"error\":{\"kind\":\"internal\",\"message\":\"The skill failed with an internal error. Its outcome is unknown.\",\"hint\":\"It may or may not have taken effect. Do not repeat it: check its effect, or tell the user.\"}}","ok":false},{"type":"result","call_id":"call_2","name":"refund","content":"{\"ok\":false,\"error\":{\"kind\":\"permission\",\"message\":\"This call was put to a person, and goes no further until they decide.\",\"hint\":\"Do not make it again, unless the user says that it was cancelled. Tell the user that it waits.\"}}","ok":false}],"earlier":{"last":5,"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
INSERT INTO exchanges VALUES(7,'960ba5b42b878bc3de0efc9707476c91','663e78c81cee00403da40','{"type":"remember","conversation":{"messages":[{"type":"user","text":"Pay A."},{"type":"assistant","calls":[{"id":"call_1","name":"pay","arguments":"{\"account\":\"A\"}"}],"usage":{"input_tokens":441,"output_tokens":14,"cached_tokens":0,"cache_write_tokens":0,"cost":null},"model":"openai-chat:mock","prefix":"4ffaa060f1f97f6d161b5f140d26983f/0"},{"type":"result","call_id":"call_1","name":"pay","content":"{\"ok\":true,\"result\":\"paid A\"}"}],"earlier":{}},"hand":["bonus","greet","pay","payroll","refund","reward","tip"]}',0,NULL);
CREATE TABLE failure_streaks (
    skill TEXT PRIMARY KEY,
    failures INTEGER NOT NULL,
    last_failure DOUBLE PRECISION NOT NULL
);
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,     -- SHA-256 of the secret, which is never stored
    kind TEXT NOT NULL,              -- api, link or console
    user_id TEXT NOT NULL,
    access TEXT NOT NULL,            -- its rights and grants
    note TEXT NOT NULL,
    parent TEXT,                     -- the API token that a console session was opened with
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
);
CREATE TABLE idempotency (
    user_id TEXT NOT NULL,
    key TEXT NOT NULL,
    request TEXT NOT NULL,           -- a digest of what was asked
    run TEXT NOT NULL,
    owner TEXT NOT NULL,             -- the process that is starting the run
    created DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (user_id, key)
);
CREATE TABLE chat_turns (
    id TEXT PRIMARY KEY,             -- that of its run, unless the message answered a question of an earlier one
    run TEXT NOT NULL,
    speaker TEXT NOT NULL,           -- a digest of the user, and of whatever else the client tells its chats apart by
    said TEXT NOT NULL,              -- a digest of the message
    earlier TEXT NOT NULL,           -- short digests of the exchanges before it, joined
    answer TEXT NOT NULL,            -- a digest of the text that the client was given whole, or empty
    session_id TEXT NOT NULL,
    message_id TEXT NOT NULL
);
CREATE TABLE choices (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    active TEXT NOT NULL,            -- the choice holds only while this version is the active one
    chosen TEXT NOT NULL,
    PRIMARY KEY (model, skill, active)
);
CREATE TABLE claims (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL UNIQUE,
    id TEXT NOT NULL,                -- new at each take-over; every write of the run's process names it
    queue TEXT                       -- the scope of its conversation, if it takes turns in one
);
INSERT INTO claims VALUES(9,'663e78c75dec4f040c7b4','025b6ce34eae4735','8227c846bee1173729a95b9d28de36a7');
INSERT INTO claims VALUES(11,'663e78c90c80347c13a42','3f1661c1c3da6e5c','2319b1138edd7e1288f6c47bab4cddfe');
INSERT INTO claims VALUES(13,'663e78caaab0dc68a21e8','fbeae77b1f8f9464',NULL);
CREATE TABLE writes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    state TEXT NOT NULL,
    subject TEXT NOT NULL DEFAULT '',  -- a digest of the conversation and the skill
    fingerprint TEXT NOT NULL,         -- of those and the values of the arguments
    request TEXT NOT NULL DEFAULT '',  -- the user's message that it serves
    origin TEXT NOT NULL DEFAULT '',   -- the model's call, or the direct call, that led to it
    claim TEXT NOT NULL DEFAULT '',
    owner TEXT NOT NULL DEFAULT '',    -- the process that began it
    UNIQUE (run, key)
);
INSERT INTO writes VALUES(1,'663e78c1bb6f0575e21b5','call/invoke.0','unknown','e76e4b1a3cfc674b6a154c1983b6f0b1','c8d5d3269aafc87f7b858aef7edec186','663e78c1bb6f0575e21b5','663e78c1bb6f0575e21b5/call','8c48069cee4c1785','b2115276e01865d7');
INSERT INTO writes VALUES(2,'663e78c33f4b292a47ec9','turn/0/call/0/invoke.0','unknown','b20c88e723ddcfd3c0ed5d1e7ea78dfd','170e471e31cde3bf2a5574b4d9d72ca8','663e78c33f4b292a47ec9','663e78c33f4b292a47ec9/turn/0/call/0','19bc761f246d076b','557e26719e09cf05');
INSERT INTO writes VALUES(3,'663e78c4338cebcd35233','turn/0/call/0/invoke.0','unknown','30a006c1b9ef8b262ee29c5aedb32d6a','2937d1c1b183af4a94ef5d08e3e87455','663e78c4338cebcd35233','663e78c4338cebcd35233/turn/0/call/0','170cc0c6a5608a07','dd678533af006dfc');
INSERT INTO writes VALUES(4,'663e78c54bbec855dbf18','turn/0/call/0/invoke.0','made','03768af6e691e37e361d641a8467ebea','5c60e071db9465241852e5ed0eacbeca','663e78c54bbec855dbf18','663e78c54bbec855dbf18/turn/0/call/0','9ce541da581b28cb','485353ba28090ee9');
INSERT INTO writes VALUES(5,'663e78c66cb6a40d34ede','turn/0/call/0/invoke.0','unknown','44863ebeec2718df71af23fee59bcc2e','d40c1475dc3a9a2923c8a7e324054353','663e78c66cb6a40d34ede','663e78c66cb6a40d34ede/turn/0/call/0','2f43285623991519','1b2e8bce5f242f44');
INSERT INTO writes VALUES(6,'663e78c75dec4f040c7b4','turn/0/call/0/invoke.0','made','072ecc15fc70e623f6c00b4f1dd2f894','3f14a9249f011bef84604e09e4b63a33','663e78c75dec4f040c7b4','663e78c75dec4f040c7b4/turn/0/call/0','025b6ce34eae4735','8d3805256b5d0dd8');
INSERT INTO writes VALUES(7,'663e78c81cee00403da40','turn/0/call/0/invoke.0','made','b63c3e8ffca5f1396a382dc045f654eb','3e01c0e00da71c1670fa889c6d8fc640','663e78c81cee00403da40','663e78c81cee00403da40/turn/0/call/0','1887cf14b0efd5a7','c18c51e78cfb4780');
INSERT INTO writes VALUES(8,'663e78c90c80347c13a42','turn/0/call/0/invoke.0','made','35c037630ccb20bfbc24d193a5d14dd4','ff09c371cd45a29c28332fb37b2515d3','663e78c90c80347c13a42','663e78c90c80347c13a42/turn/0/call/0','3f1661c1c3da6e5c','9a283c281f64a597');
INSERT INTO writes VALUES(9,'663e78c90c80347c13a42','turn/0/call/1/invoke.0','started','35c037630ccb20bfbc24d193a5d14dd4','52068f40b0f9d34d788a72524647aa56','663e78c90c80347c13a42','663e78c90c80347c13a42/turn/0/call/1','3f1661c1c3da6e5c','9a283c281f64a597');
INSERT INTO writes VALUES(10,'663e78c9c859810af8c97','call/conclude','open','b8ed3b5d2a9aa53c0758a0a044e29a8b','8a3546591f010ba4c6e4992430167f69','663e78c9c859810af8c97','663e78c9c859810af8c97/call','38a08c761ccc78e2','db6bac985cfd3221');
INSERT INTO writes VALUES(11,'663e78c9c859810af8c97','call/step/1.item.0/0/0/target/invoke.0','made','8821f8d2918183df38040b74158c856e','94dfc7af515be1c4807d44fb041588d2','663e78c9c859810af8c97','663e78c9c859810af8c97/call','38a08c761ccc78e2','db6bac985cfd3221');
INSERT INTO writes VALUES(12,'663e78c9c859810af8c97','call/step/1.item.1/0/0/target/invoke.0','made','8821f8d2918183df38040b74158c856e','697914381decceda799d16ec8a000b54','663e78c9c859810af8c97','663e78c9c859810af8c97/call','38a08c761ccc78e2','db6bac985cfd3221');
INSERT INTO writes VALUES(13,'663e78caaab0dc68a21e8','call/conclude','open','7e4383618f58ac958a0a0b741cf8bba9','01f5e104fb6b7aee3da7687d192fdab2','663e78caaab0dc68a21e8','663e78caaab0dc68a21e8/call','fbeae77b1f8f9464','aa2587dd07e3d1e5');
INSERT INTO writes VALUES(14,'663e78caaab0dc68a21e8','call/step/1.item.0/0/0/target/invoke.0','made','911c118fb965be1517119acbaaff144d','f6423f78cd527b21ca927324b2a3e6fc','663e78caaab0dc68a21e8','663e78caaab0dc68a21e8/call','fbeae77b1f8f9464','aa2587dd07e3d1e5');
INSERT INTO writes VALUES(15,'663e78caaab0dc68a21e8','call/step/1.item.1/0/0/target/invoke.0','started','911c118fb965be1517119acbaaff144d','72a3fc17feb3273666a675e026042105','663e78caaab0dc68a21e8','663e78caaab0dc68a21e8/call','fbeae77b1f8f9464','aa2587dd07e3d1e5');
INSERT INTO writes VALUES(16,'663e78cb387b1427bcf51','call/conclude','open','6639dc9857482aa8896a88a038c4d6db','3255c6332e93cc82825ad506e81abffe','663e78cb387b1427bcf51','663e78cb387b1427bcf51/call','0cb74bcd0bf6d625','e4130f7387d72eb0');
INSERT INTO writes VALUES(17,'663e78ccaabd69c2ba3d0','turn/0/call/0/invoke.0','made','2b25effaf103a80c7bb0cb860fd37765','bedacf4a329cbc1391cfaa1277b16b3e','663e78ccaabd69c2ba3d0','663e78ccaabd69c2ba3d0/turn/0/call/0','206868e73dbccd2f','c671bee28d75d9a5');
CREATE TABLE files (
    user_id TEXT NOT NULL,
    reference TEXT NOT NULL,         -- a digest of the next three
    name TEXT NOT NULL,
    mime_type TEXT NOT NULL,
    content BLOB NOT NULL,
    stored DOUBLE PRECISION NOT NULL,  -- most recently
    PRIMARY KEY (user_id, reference)
);
CREATE TABLE file_uses (
    run TEXT NOT NULL,
    user_id TEXT NOT NULL,
    reference TEXT NOT NULL,
    PRIMARY KEY (run, reference)
);
CREATE TABLE hand_offs (
    scope TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    noted_in TEXT NOT NULL,          -- the run that records it, with the reason
    finishing TEXT NOT NULL          -- the claim of the message that was being answered, which may still be
);
CREATE TABLE word_uses (
    word TEXT NOT NULL,              -- a keyed digest
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (word, user_id)
);
CREATE TABLE places (
    id TEXT PRIMARY KEY,
    skill TEXT NOT NULL,
    rank BIGINT NOT NULL,      -- work that outlives its call has a row of its own, with that call's rank
    owner TEXT NOT NULL,       -- the place is free once this process has died
    run TEXT NOT NULL,
    claim TEXT NOT NULL,       -- if not empty, it is also free once the run no longer has this claim
    overdue INTEGER NOT NULL
);
CREATE TABLE starts (
    id TEXT PRIMARY KEY,
    skill TEXT NOT NULL,
    number BIGINT NOT NULL,
    at DOUBLE PRECISION NOT NULL,
    UNIQUE (skill, number)
);
CREATE TABLE unsettled_keys (
    fingerprint TEXT PRIMARY KEY,  -- these two as in `writes`
    origin TEXT NOT NULL,
    run TEXT NOT NULL,
    key TEXT NOT NULL
);
CREATE TABLE outside_calls (
    mark TEXT PRIMARY KEY,           -- a digest of the caller, the request and the call, with or without its result
    run TEXT NOT NULL,
    session TEXT NOT NULL,
    message_id TEXT NOT NULL
);
INSERT INTO outside_calls VALUES('1315df2d784fbfedaad9584b0e923115','663e78ccaabd69c2ba3d0','paused_reply','663e78ccaabd69c2ba3d0');
INSERT INTO outside_calls VALUES('d78f2cecc02ac35d218eeeb3d19e3fc2','663e78ccaabd69c2ba3d0','paused_reply','663e78ccaabd69c2ba3d0');
CREATE TABLE updates (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    stop TEXT NOT NULL,              -- tells the stops of one run apart
    UNIQUE (run, stop)
);
INSERT INTO updates VALUES(1,'663e78cb387b1427bcf51','1 paused');
CREATE TABLE releases (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    rolled_back INTEGER NOT NULL,
    prompt TEXT,                     -- its version of the system prompt
    data TEXT NOT NULL
);
CREATE TABLE synced (
    skill TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    place TEXT NOT NULL,             -- its file within the project
    listed INTEGER NOT NULL          -- the source is one of those in the settings
);
CREATE TABLE results (
    reference TEXT NOT NULL,
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    data TEXT NOT NULL,
    UNIQUE (run, reference)
);
CREATE TABLE run_terms (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL UNIQUE,
    terms TEXT NOT NULL              -- joined by spaces
);
INSERT INTO run_terms VALUES(2,'663e78c33f4b292a47ec9','0xa706179 0xo706179 pay a i cann canno cannot tell');
INSERT INTO run_terms VALUES(3,'663e78c4338cebcd35233','0xa706179 0xo706179 pay a i cann canno cannot tell');
INSERT INTO run_terms VALUES(4,'663e78c43fd5d56a3bfa4','0xa706179 0xo706179 pay a 5 00');
INSERT INTO run_terms VALUES(5,'663e78c544d171114c2a7','hell hello');
INSERT INTO run_terms VALUES(6,'663e78c54bbec855dbf18','0xa706179 0xo706179 0xa726566756e64 0xo726566756e64 pay a and refu refun refund b');
INSERT INTO run_terms VALUES(7,'663e78c664ed548b1fec0','hell hello');
INSERT INTO run_terms VALUES(8,'663e78c66cb6a40d34ede','0xa706179 0xo706179 0xa726566756e64 0xo726566756e64 pay a and refu refun refund b');
INSERT INTO run_terms VALUES(9,'663e78c81cee00403da40','0xa706179 0xo706179 pay a');
INSERT INTO run_terms VALUES(10,'663e78c9c859810af8c97','0xa706179726f6c6c 0xo706179726f6c6c 0xa6772656574 0xa746970 0xa706179 0xa726566756e64 payr payro payrol payroll a b c');
INSERT INTO run_terms VALUES(11,'663e78cb387b1427bcf51','0xa726577617264 0xo726577617264 0xa626f6e7573 0xa726566756e64 rewa rewar reward');
INSERT INTO run_terms VALUES(13,'663e78cbec945fc99c796','0xa726566756e64 0xo726566756e64 refu refun refund a');
INSERT INTO run_terms VALUES(14,'663e78ccaabd69c2ba3d0','0xa706179 0xo706179 0xa726566756e64 0xo726566756e64 pay a and refu refun refund b');
CREATE TABLE secrets (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,            -- concealed with the key
    run TEXT NOT NULL,               -- the last to use it
    data TEXT NOT NULL,
    UNIQUE (scope, digest)
);
CREATE TABLE sign_ins (
    name TEXT NOT NULL,
    user_id TEXT NOT NULL,           -- empty for runs that have no user
    data TEXT NOT NULL,              -- encrypted
    expires DOUBLE PRECISION,
    PRIMARY KEY (name, user_id)
);
CREATE TABLE signals (
    seq INTEGER PRIMARY KEY,
    sender TEXT NOT NULL,
    topic TEXT NOT NULL
);
INSERT INTO signals VALUES(1,'b2115276e01865d7','run/663e78c1bb6f0575e21b5');
INSERT INTO signals VALUES(2,'b2115276e01865d7','run/663e78c1bb6f0575e21b5');
INSERT INTO signals VALUES(3,'557e26719e09cf05','run/663e78c33f4b292a47ec9');
INSERT INTO signals VALUES(4,'557e26719e09cf05','run/663e78c33f4b292a47ec9');
INSERT INTO signals VALUES(5,'557e26719e09cf05','conversation/9e0');
INSERT INTO signals VALUES(6,'dd678533af006dfc','run/663e78c4338cebcd35233');
INSERT INTO signals VALUES(7,'dd678533af006dfc','run/663e78c4338cebcd35233');
INSERT INTO signals VALUES(8,'dd678533af006dfc','conversation/399');
INSERT INTO signals VALUES(9,'dd678533af006dfc','run/663e78c43fd5d56a3bfa4');
INSERT INTO signals VALUES(10,'dd678533af006dfc','run/663e78c43fd5d56a3bfa4');
INSERT INTO signals VALUES(11,'dd678533af006dfc','paused');
INSERT INTO signals VALUES(12,'485353ba28090ee9','run/663e78c544d171114c2a7');
INSERT INTO signals VALUES(13,'485353ba28090ee9','conversation/51e');
INSERT INTO signals VALUES(14,'485353ba28090ee9','run/663e78c54bbec855dbf18');
INSERT INTO signals VALUES(15,'485353ba28090ee9','run/663e78c54bbec855dbf18');
INSERT INTO signals VALUES(16,'485353ba28090ee9','conversation/51e');
INSERT INTO signals VALUES(17,'485353ba28090ee9','paused');
INSERT INTO signals VALUES(18,'1b2e8bce5f242f44','run/663e78c664ed548b1fec0');
INSERT INTO signals VALUES(19,'1b2e8bce5f242f44','conversation/0e3');
INSERT INTO signals VALUES(20,'1b2e8bce5f242f44','run/663e78c66cb6a40d34ede');
INSERT INTO signals VALUES(21,'1b2e8bce5f242f44','run/663e78c66cb6a40d34ede');
INSERT INTO signals VALUES(22,'1b2e8bce5f242f44','conversation/0e3');
INSERT INTO signals VALUES(23,'1b2e8bce5f242f44','paused');
INSERT INTO signals VALUES(24,'8d3805256b5d0dd8','run/663e78c75dec4f040c7b4');
INSERT INTO signals VALUES(25,'c18c51e78cfb4780','run/663e78c81cee00403da40');
INSERT INTO signals VALUES(26,'c18c51e78cfb4780','run/663e78c81cee00403da40');
INSERT INTO signals VALUES(27,'c18c51e78cfb4780','conversation/c91');
INSERT INTO signals VALUES(28,'9a283c281f64a597','run/663e78c90c80347c13a42');
INSERT INTO signals VALUES(29,'db6bac985cfd3221','run/663e78c9c859810af8c97');
INSERT INTO signals VALUES(30,'db6bac985cfd3221','run/663e78c9c859810af8c97');
INSERT INTO signals VALUES(31,'db6bac985cfd3221','run/663e78c9c859810af8c97');
INSERT INTO signals VALUES(32,'db6bac985cfd3221','paused');
INSERT INTO signals VALUES(33,'aa2587dd07e3d1e5','run/663e78caaab0dc68a21e8');
INSERT INTO signals VALUES(34,'e4130f7387d72eb0','run/663e78cb387b1427bcf51');
INSERT INTO signals VALUES(35,'e4130f7387d72eb0','paused');
INSERT INTO signals VALUES(36,'e4130f7387d72eb0','decided');
INSERT INTO signals VALUES(37,'e4130f7387d72eb0','run/663e78cb387b1427bcf51');
INSERT INTO signals VALUES(38,'e4130f7387d72eb0','run/663e78cb387b1427bcf51');
INSERT INTO signals VALUES(39,'e4130f7387d72eb0','paused');
INSERT INTO signals VALUES(40,'e4130f7387d72eb0','updates');
INSERT INTO signals VALUES(41,'e4130f7387d72eb0','updates/12a');
INSERT INTO signals VALUES(42,'d09f9e7cd4cd3bb1','run/663e78cbec945fc99c796');
INSERT INTO signals VALUES(43,'d09f9e7cd4cd3bb1','paused');
INSERT INTO signals VALUES(44,'d09f9e7cd4cd3bb1','decided');
INSERT INTO signals VALUES(45,'d09f9e7cd4cd3bb1','run/663e78cbec945fc99c796');
INSERT INTO signals VALUES(46,'c671bee28d75d9a5','run/663e78ccaabd69c2ba3d0');
INSERT INTO signals VALUES(47,'c671bee28d75d9a5','run/663e78ccaabd69c2ba3d0');
INSERT INTO signals VALUES(48,'c671bee28d75d9a5','paused');
CREATE TABLE payloads (
    run TEXT NOT NULL,
    digest TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (run, digest)
);
CREATE TABLE attempts (
    run TEXT NOT NULL,
    claim TEXT NOT NULL,
    key TEXT NOT NULL,
    attempt INTEGER NOT NULL,        -- Temporal's number for the latest
    reruns INTEGER NOT NULL,         -- those that began, less those that ended for a known reason
    PRIMARY KEY (run, claim, key)
);
CREATE TABLE untrusted_runs (
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (scope, run)
);
CREATE TABLE skill_usage (
    skill TEXT NOT NULL,
    cohort INTEGER NOT NULL,         -- one of a few groups into which all users fall, so it names nobody
    other TEXT NOT NULL,
    together BIGINT NOT NULL,        -- runs that called both
    follows BIGINT NOT NULL,         -- times that `other` was the next to be called
    PRIMARY KEY (skill, cohort, other)
);
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','term_index','term_index',0,'CREATE VIRTUAL TABLE term_index USING fts5(
    terms, content = run_terms, content_rowid = seq, tokenize = ascii, detail = none, columnsize = 0
)');
CREATE TABLE IF NOT EXISTS 'term_index_data'(id INTEGER PRIMARY KEY, block BLOB);
INSERT INTO term_index_data VALUES(1,X'');
INSERT INTO term_index_data VALUES(10,X'00000000000000');
CREATE TABLE IF NOT EXISTS 'term_index_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS 'term_index_config'(k PRIMARY KEY, v) WITHOUT ROWID;
INSERT INTO term_index_config VALUES('version',4);
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('writes',17);
INSERT INTO sqlite_sequence VALUES('secrets',0);
INSERT INTO sqlite_sequence VALUES('audit',11);
INSERT INTO sqlite_sequence VALUES('claims',17);
INSERT INTO sqlite_sequence VALUES('steps',98);
INSERT INTO sqlite_sequence VALUES('run_terms',14);
INSERT INTO sqlite_sequence VALUES('exchanges',7);
INSERT INTO sqlite_sequence VALUES('updates',1);
CREATE INDEX cases_by_question ON cases (question);
CREATE INDEX skills_by_revision ON skills (revision);
CREATE INDEX runs_by_user ON runs (user_id, id);
CREATE INDEX runs_by_session ON runs (session_id, id) WHERE session_id IS NOT NULL;
CREATE INDEX runs_not_done ON runs (status, id) WHERE status <> 'done';
CREATE INDEX exchanges_by_scope ON exchanges (scope, seq);
CREATE INDEX idempotency_by_age ON idempotency (created);
CREATE INDEX chat_turns_by_message ON chat_turns (speaker, said, id);
CREATE INDEX chat_turns_by_session ON chat_turns (session_id, id);
CREATE INDEX chat_turns_by_run ON chat_turns (run);
CREATE INDEX claims_by_queue ON claims (queue, seq) WHERE queue IS NOT NULL;
CREATE INDEX approvals_by_fingerprint ON approvals (fingerprint);
CREATE INDEX writes_by_fingerprint ON writes (fingerprint, seq);
CREATE INDEX writes_made_by_request ON writes (request, fingerprint) WHERE state = 'made';
CREATE INDEX writes_made_by_subject ON writes (subject, seq) WHERE state = 'made';
CREATE INDEX writes_unsettled ON writes (subject) WHERE state IN ('started', 'open', 'unknown', 'passed', 'withheld');
CREATE INDEX file_uses_by_file ON file_uses (user_id, reference);
CREATE INDEX word_uses_by_run ON word_uses (run);
CREATE INDEX hints_by_run ON hints (run) WHERE run IS NOT NULL;
CREATE INDEX places_in_order ON places (skill, rank);
CREATE INDEX outside_calls_by_run ON outside_calls (run);
CREATE INDEX approvals_by_expiry ON approvals (expires) WHERE decision IS NULL AND expires IS NOT NULL;
CREATE INDEX runs_unfinished ON runs (session_id) WHERE status IN ('running', 'paused') AND session_id IS NOT NULL;
CREATE INDEX runs_by_release ON runs (release_name, id) WHERE release_name IS NOT NULL;
CREATE INDEX results_by_reference ON results (reference);
CREATE INDEX runs_by_start ON runs (started, id);
CREATE INDEX secrets_in_order ON secrets (scope, seq);
CREATE INDEX sign_ins_by_user ON sign_ins (user_id);
CREATE INDEX untrusted_runs_by_run ON untrusted_runs (run);
CREATE TRIGGER terms_added AFTER INSERT ON run_terms WHEN new.seq >= (SELECT terms_indexed FROM meta) + 128 BEGIN
    INSERT INTO term_index (rowid, terms) SELECT seq, terms FROM run_terms WHERE seq > (SELECT terms_indexed FROM meta);
    UPDATE meta SET terms_indexed = new.seq;
END;
CREATE TRIGGER terms_changed AFTER UPDATE ON run_terms WHEN old.seq <= (SELECT terms_indexed FROM meta) BEGIN
    INSERT INTO term_index (term_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
    INSERT INTO term_index (rowid, terms) VALUES (new.seq, new.terms);
END;
CREATE TRIGGER terms_deleted AFTER DELETE ON run_terms WHEN old.seq <= (SELECT terms_indexed FROM meta) BEGIN
    INSERT INTO term_index (term_index, rowid, terms) VALUES ('delete', old.seq, old.terms);
    UPDATE meta SET terms_erased = 1;
END;
PRAGMA writable_schema=OFF;
COMMIT;
