BEGIN TRANSACTION;
CREATE TABLE approvals (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    reason TEXT NOT NULL,
    asked DOUBLE PRECISION NOT NULL,
    prepared TEXT NOT NULL,
    decision TEXT,
    PRIMARY KEY (run, key)
);
INSERT INTO "approvals" VALUES('66385aad17d3684f3034d','call/step/1/approve','approval',1.79827560792166972155e+09,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"order_id":"A-17"}}',NULL);
CREATE TABLE audit (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at DOUBLE PRECISION NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL
);
INSERT INTO "audit" VALUES(1,1.79827560785997223849e+09,'','add','give_back','1.0.0');
INSERT INTO "audit" VALUES(2,1.79827560786004948616e+09,'','add','login','1.0.0');
INSERT INTO "audit" VALUES(3,1.79827560786009716994e+09,'','add','order','1.0.0');
INSERT INTO "audit" VALUES(4,1.79827560786013245582e+09,'','add','refund','1.0.0');
INSERT INTO "audit" VALUES(5,1.79827560786865639679e+09,'','add','login','1.0.1');
INSERT INTO "audit" VALUES(6,1798275607.86986,'','rollback','login','1.0.0');
INSERT INTO "audit" VALUES(7,1.79827560793669176102e+09,'','failed','order','1.0.0 on scripted');
INSERT INTO "audit" VALUES(8,1.79827560830209565168e+09,'skilldeck','add','calculate','1.0.0');
INSERT INTO "audit" VALUES(9,1.79827560830230832097e+09,'skilldeck','add','count_items','1.0.0');
INSERT INTO "audit" VALUES(10,1.79827560830240058896e+09,'skilldeck','add','get_current_date','1.0.0');
INSERT INTO "audit" VALUES(11,1.79827560830249261851e+09,'skilldeck','add','get_date_offset','1.0.0');
INSERT INTO "audit" VALUES(12,1.79827560830260086061e+09,'skilldeck','add','get_working_day_offset','1.0.0');
INSERT INTO "audit" VALUES(13,1.79827560830277776715e+09,'skilldeck','add','get_working_days_between','1.0.0');
INSERT INTO "audit" VALUES(14,1.79827560830287981035e+09,'skilldeck','add','list_files','1.0.0');
INSERT INTO "audit" VALUES(15,1.7982756083029937744e+09,'skilldeck','add','move_file','1.0.0');
INSERT INTO "audit" VALUES(16,1.7982756083030920029e+09,'skilldeck','add','query_sqlite','1.0.0');
INSERT INTO "audit" VALUES(17,1.79827560830318284039e+09,'skilldeck','add','read_file','1.0.0');
INSERT INTO "audit" VALUES(18,1.79827560830328774454e+09,'skilldeck','add','read_spreadsheet','1.0.0');
INSERT INTO "audit" VALUES(19,1.79827560858097052574e+09,'command line','create token','baff65e92dcb','u1: call');
CREATE TABLE blobs (
    digest TEXT PRIMARY KEY,
    content BLOB NOT NULL
);
INSERT INTO "blobs" VALUES('eb37cce44d9401c9f6372a1ac020fefb',X'646566206C6F67696E2870617373776F7264293A0A2020202072657475726E206C656E2870617373776F7264290A');
INSERT INTO "blobs" VALUES('dae9fa05077145daa511884eb76a4dae',X'66726F6D20736B696C6C6465636B20696D706F727420736B696C6C0A0A40736B696C6C286566666563743D227265616422290A646566206F72646572286F726465725F69643A2073747229202D3E20646963743A0A20202020222222E69FA5E8AFA2E8AEA2E58D95E380822222220A2020202072657475726E207B226964223A206F726465725F69642C20227374617465223A2022E5B7B2E58F91E8B4A7222C20227363616E73223A206C6973742872616E67652831303029297D0A0A40736B696C6C28617070726F76616C3D547275652C207065726D697373696F6E733D5B22726566756E6473225D290A64656620726566756E64286F726465725F69643A2073747229202D3E207374723A0A20202020222222526566756E6420616E206F726465722E2222220A2020202072657475726E206622726566756E646564207B6F726465725F69647D220A');
INSERT INTO "blobs" VALUES('94098f629c9ad1e16630c5267397be5b',X'646566206C6F67696E2870617373776F7264293A0A2020202072657475726E202D310A');
CREATE TABLE cases (
    id TEXT PRIMARY KEY,             
    state TEXT NOT NULL,             
    user_id TEXT NOT NULL,
    question TEXT NOT NULL,          
    changed DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "cases" VALUES('66385aad0be93080110e3','confirmed','u1','e7bf56c97ddf9fb3c1b0f40cbc9c6494',1.79827560830726861955e+09,'{"id":"66385aad0be93080110e3","state":"confirmed","mark":"good","by":"command line","note":"","user":"u1","changed":1798275608.3072276,"case":{"request":"A-17 到哪了？ My password is ***","calls":[{"skill":"order","arguments":{"order_id":"A-17"},"result":{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}},{"skill":"login","arguments":{"password":{"$any":true}},"result":8}],"id":"66385aad0be93080110e3"}}');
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
INSERT INTO "eval_scores" VALUES('order','1.0.0','','scripted','66385aad19ee1c512',1,3);
INSERT INTO "eval_scores" VALUES('system_prompt','','','scripted','66385aad19ee1c512',1,3);
CREATE TABLE eval_trials (
    eval TEXT NOT NULL,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (eval, model, position)
);
INSERT INTO "eval_trials" VALUES('66385aad19ee1c512','scripted',0,'{"case":"de590634","case_digest":"ee7e83c257c80467bc521339b86d850d","request":"Where is A-1?","order":0,"hand":["login","order"],"prompt_version":"","calls":[{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-1"},"repairs":[],"unsourced":[],"refusal":null}],"answer":"","marks":{"passed":true,"in_hand":true,"chosen":true,"arguments":true,"invented":false,"abstained":null,"recovered":null},"skills":[{"skill":"order","version":"1.0.0","expected":true,"usable":true,"marks":{"passed":true,"in_hand":true,"chosen":true,"arguments":true,"invented":false,"abstained":null,"recovered":null}}],"confusion":[["order","order"]],"faults":[],"error":null,"usage":{"input_tokens":156,"output_tokens":16,"cached_tokens":0},"seconds":0.0010055780003312975}');
INSERT INTO "eval_trials" VALUES('66385aad19ee1c512','scripted',1,'{"case":"430b8dfa","case_digest":"f3ef2932e656cd1361c1a3c2869d301c","request":"Where is A-2?","order":0,"hand":["login","order"],"prompt_version":"","calls":[{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-1"},"repairs":[],"unsourced":["order_id"],"refusal":null}],"answer":"","marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null},"skills":[{"skill":"order","version":"1.0.0","expected":true,"usable":true,"marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null}}],"confusion":[["order","order"]],"faults":["order.order_id: expected \"A-2\", got \"A-1\""],"error":null,"usage":{"input_tokens":156,"output_tokens":16,"cached_tokens":0},"seconds":0.0004582229994412046}');
INSERT INTO "eval_trials" VALUES('66385aad19ee1c512','scripted',2,'{"case":"d62dc935","case_digest":"820e59c0b4d54cbcd564f74374a02494","request":"Where is A-3?","order":0,"hand":["login","order"],"prompt_version":"","calls":[{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-1"},"repairs":[],"unsourced":["order_id"],"refusal":null}],"answer":"","marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null},"skills":[{"skill":"order","version":"1.0.0","expected":true,"usable":true,"marks":{"passed":false,"in_hand":true,"chosen":true,"arguments":false,"invented":true,"abstained":null,"recovered":null}}],"confusion":[["order","order"]],"faults":["order.order_id: expected \"A-3\", got \"A-1\""],"error":null,"usage":{"input_tokens":156,"output_tokens":16,"cached_tokens":0},"seconds":0.0005471859985846095}');
CREATE TABLE evals (
    id TEXT PRIMARY KEY,             
    fingerprint TEXT NOT NULL,       
    owner TEXT,                      
    started DOUBLE PRECISION NOT NULL,
    finished DOUBLE PRECISION,
    data TEXT NOT NULL
);
INSERT INTO "evals" VALUES('66385aad19ee1c512','5f99ab7e940007048b54ca258eedc067',NULL,1.79827560792855167389e+09,1.79827560793676114077e+09,'{"models":["scripted"],"cases":3,"total":3,"verdicts":[{"skill":"order","version":"1.0.0","model":"scripted","passed":false,"reason":"1 of 3 cases, and the pass mark is 80%"}]}');
CREATE TABLE exchanges (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,             
    run TEXT NOT NULL UNIQUE,
    data TEXT NOT NULL
);
INSERT INTO "exchanges" VALUES(1,'aee37656ea72556c6ae708e3401ef7e2','66385aad0be93080110e3','{"type":"remember","conversation":{"messages":[{"type":"user","text":"A-17 到哪了？ My password is hunter22"},{"type":"assistant","calls":[{"id":"call_1","name":"order","arguments":"{\"orderId\": \"A-17\",}","echo":"{\"orderId\":\"A-17\"}"},{"id":"call_2","name":"login","arguments":"{\"password\":\"hunter22\"}"}],"usage":{"input_tokens":164,"output_tokens":33,"cached_tokens":0},"model":"scripted","prefix":"45db6573aa0fba71938fb029a4414382/0"},{"type":"result","call_id":"call_1","name":"order","content":"{\"ok\":true,\"result\":{\"preview\":{\"id\":\"A-17\",\"state\":\"已发货\",\"scans\":[0,1,2,3,4,5,6,7,\"… (92 more items)\"]},\"reference\":\"result://f37b1c9e3a303fe0\",\"note\":\"Shortened. Use read_result for more, or pass the reference as a skill''s argument to give it the whole value.\"}}","shortened":true},{"type":"result","call_id":"call_2","name":"login","content":"{\"ok\":true,\"result\":8}"},{"type":"assistant","text":"已发货。","usage":{"input_tokens":465,"output_tokens":5,"cached_tokens":0},"model":"scripted","prefix":"00bdccbb6b34586ab426f6e5ef8c32e9/0"}],"earlier":{}},"hand":["login","order"]}');
CREATE TABLE failure_streaks (
    skill TEXT PRIMARY KEY,
    failures INTEGER NOT NULL,
    last_failure DOUBLE PRECISION NOT NULL
);
CREATE TABLE hints (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    skill TEXT NOT NULL,
    source TEXT NOT NULL,            
    request TEXT NOT NULL,
    added DOUBLE PRECISION NOT NULL
);
CREATE TABLE idempotency (
    user_id TEXT NOT NULL,
    key TEXT NOT NULL,
    request TEXT NOT NULL,           
    run TEXT NOT NULL,
    owner TEXT NOT NULL,             
    created DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (user_id, key)
);
CREATE TABLE meta (
    format INTEGER NOT NULL,
    identity TEXT NOT NULL,
    revision BIGINT NOT NULL,        
    skills_revision BIGINT NOT NULL  
);
INSERT INTO "meta" VALUES(1,'dbfc03369adcb602',5,5);
CREATE TABLE payloads (
    run TEXT NOT NULL,
    digest TEXT NOT NULL,
    lasting INTEGER NOT NULL,        
    content BLOB NOT NULL,
    PRIMARY KEY (run, digest)
);
CREATE TABLE results (
    reference TEXT PRIMARY KEY,
    user_id TEXT NOT NULL,
    run TEXT NOT NULL,
    data TEXT NOT NULL
);
INSERT INTO "results" VALUES('result://f37b1c9e3a303fe0','u1','66385aad0be93080110e3','{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}');
CREATE TABLE runs (
    id TEXT PRIMARY KEY,             
    user_id TEXT NOT NULL,
    session_id TEXT,
    status TEXT NOT NULL,
    owner TEXT,                      
    cancel_requested INTEGER NOT NULL,  
    started DOUBLE PRECISION NOT NULL,
    duration DOUBLE PRECISION NOT NULL,
    usage TEXT NOT NULL,
    spec TEXT NOT NULL,
    ending TEXT
);
INSERT INTO "runs" VALUES('66385aad0be93080110e3','u1','s1','done',NULL,0,1.7982756078716809749e+09,4.74631786346435546875e-02,'{"input_tokens":629,"output_tokens":38,"cached_tokens":0}','{"id":"66385aad0be93080110e3","kind":"ask","request":"A-17 到哪了？ My password is hunter22","engine":1,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900.0,"result_tokens":50,"preview_tokens":30,"history_tokens":24000},"user":"u1","session":"s1","model":"scripted"}','{"status":"done","output":"已发货。"}');
INSERT INTO "runs" VALUES('66385aad17d3684f3034d','',NULL,'paused',NULL,0,1.79827560791996312141e+09,1.8088817596435546875e-03,'{"input_tokens":0,"output_tokens":0,"cached_tokens":0}','{"id":"66385aad17d3684f3034d","kind":"call","request":"give_back","engine":1,"limits":{"turns":25,"calls":100,"tokens":1000000,"seconds":900,"result_tokens":2000,"preview_tokens":200,"history_tokens":24000},"arguments":{"order_id":"A-17"},"grants":["refunds"],"model":"local"}','{"status":"paused"}');
CREATE TABLE secrets (
    scope TEXT NOT NULL,
    digest TEXT NOT NULL,
    run TEXT NOT NULL,               
    data TEXT NOT NULL,
    PRIMARY KEY (scope, digest)
);
INSERT INTO "secrets" VALUES('aee37656ea72556c6ae708e3401ef7e2','22a92b0bc8c7854284b5cf2959e91fb9','66385aad0be93080110e3','"hunter22"');
CREATE TABLE skills (
    id TEXT PRIMARY KEY,
    version TEXT,                    
    enabled INTEGER NOT NULL,
    held INTEGER NOT NULL,           
    card TEXT NOT NULL,              
    revision BIGINT NOT NULL
);
INSERT INTO "skills" VALUES('give_back','1.0.0',1,0,'{"uses":["order","refund"]}',1);
INSERT INTO "skills" VALUES('login','1.0.0',1,1,'{}',3);
INSERT INTO "skills" VALUES('order','1.0.0',1,0,'{}',1);
INSERT INTO "skills" VALUES('refund','1.0.0',1,0,'{"permissions":["refunds"]}',1);
INSERT INTO "skills" VALUES('calculate','1.0.0',1,0,'{"tags":["builtin","math"]}',5);
INSERT INTO "skills" VALUES('count_items','1.0.0',1,0,'{"tags":["builtin","list"]}',5);
INSERT INTO "skills" VALUES('get_current_date','1.0.0',1,0,'{"dependencies":["clock"],"tags":["builtin","date"]}',5);
INSERT INTO "skills" VALUES('get_date_offset','1.0.0',1,0,'{"dependencies":["clock"],"tags":["builtin","date"]}',5);
INSERT INTO "skills" VALUES('get_working_day_offset','1.0.0',1,0,'{"dependencies":["clock"],"tags":["builtin","date"]}',5);
INSERT INTO "skills" VALUES('get_working_days_between','1.0.0',1,0,'{"dependencies":["clock"],"tags":["builtin","date"]}',5);
INSERT INTO "skills" VALUES('list_files','1.0.0',1,0,'{"permissions":["files.read"],"dependencies":["files_root"],"tags":["builtin","files"]}',5);
INSERT INTO "skills" VALUES('move_file','1.0.0',1,0,'{"permissions":["files.write"],"dependencies":["files_root"],"tags":["builtin","files"]}',5);
INSERT INTO "skills" VALUES('query_sqlite','1.0.0',1,0,'{"permissions":["db.read"],"dependencies":["files_root"],"tags":["builtin","files"]}',5);
INSERT INTO "skills" VALUES('read_file','1.0.0',1,0,'{"permissions":["files.read"],"dependencies":["files_root"],"tags":["builtin","files"]}',5);
INSERT INTO "skills" VALUES('read_spreadsheet','1.0.0',1,0,'{"permissions":["files.read"],"dependencies":["files_root"],"tags":["builtin","files"]}',5);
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
INSERT INTO "steps" VALUES(1,'66385aad0be93080110e3','recall','recall',1.79827560787196874623e+09,1.40666961669921875e-04,'{}');
INSERT INTO "steps" VALUES(2,'66385aad0be93080110e3','select','select',1.79827560787221169468e+09,3.8763523101806640625e-02,'{"skills":[{"skill":"login","version":"1.0.0","effect":"write","why":"all usable skills fit"},{"skill":"order","version":"1.0.0","effect":"read","why":"all usable skills fit"}],"warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in force, until you add a mended version or `skilldeck activate` one."]}');
INSERT INTO "steps" VALUES(3,'66385aad0be93080110e3','turn/0/model','model',1.79827560791111755369e+09,4.444122314453125e-04,'{"type":"assistant","calls":[{"id":"call_1","name":"order","arguments":"{\"orderId\": \"A-17\",}","echo":"{\"orderId\":\"A-17\"}"},{"id":"call_2","name":"login","arguments":"{\"password\":\"hunter22\"}"}],"usage":{"input_tokens":164,"output_tokens":33,"cached_tokens":0},"model":"scripted","prefix":"45db6573aa0fba71938fb029a4414382/0"}');
INSERT INTO "steps" VALUES(4,'66385aad0be93080110e3','turn/0/call/0/prepare','prepare',1.7982756079116985798e+09,6.592273712158203125e-04,'{"skill":"order","version":"1.0.0","call_id":"call_1","arguments":{"order_id":"A-17"},"repairs":["removed a trailing comma","order_id: read the key \"orderId\" as \"order_id\""],"sources":{"order_id":"user"}}');
INSERT INTO "steps" VALUES(5,'66385aad0be93080110e3','turn/0/call/0/invoke.0','invoke',1.79827560791243910788e+09,2.6218891143798828125e-03,'{"value":{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}}');
INSERT INTO "steps" VALUES(6,'66385aad0be93080110e3','turn/0/call/0/shorten','shorten',1.79827560791520380976e+09,2.024173736572265625e-04,'{"content":"{\"ok\":true,\"result\":{\"preview\":{\"id\":\"A-17\",\"state\":\"已发货\",\"scans\":[0,1,2,3,4,5,6,7,\"… (92 more items)\"]},\"reference\":\"result://f37b1c9e3a303fe0\",\"note\":\"Shortened. Use read_result for more, or pass the reference as a skill''s argument to give it the whole value.\"}}","note":"shortened from about 90 tokens to 69: a preview","reference":"result://f37b1c9e3a303fe0","usage":{"input_tokens":0,"output_tokens":0,"cached_tokens":0}}');
INSERT INTO "steps" VALUES(7,'66385aad0be93080110e3','turn/0/call/1/prepare','prepare',1.79827560791547489162e+09,4.2629241943359375e-04,'{"skill":"login","version":"1.0.0","effect":"write","call_id":"call_2","arguments":{"password":"hunter22"},"sources":{"password":"user"},"warnings":["login: the source files differ from the active version 1.0.0 (login.py). A rollback is in force, until you add a mended version or `skilldeck activate` one."],"secrets":["hunter22"]}');
INSERT INTO "steps" VALUES(8,'66385aad0be93080110e3','turn/0/call/1/invoke.0','invoke',1.7982756079160449505e+09,2.4077892303466796875e-03,'{"value":8}');
INSERT INTO "steps" VALUES(9,'66385aad0be93080110e3','turn/1/model','model',1.79827560791862392421e+09,3.263950347900390625e-04,'{"type":"assistant","text":"已发货。","usage":{"input_tokens":465,"output_tokens":5,"cached_tokens":0},"model":"scripted","prefix":"00bdccbb6b34586ab426f6e5ef8c32e9/0"}');
INSERT INTO "steps" VALUES(10,'66385aad17d3684f3034d','call/prepare','prepare',1.79827560792006850239e+09,0.000583648681640625,'{"skill":"give_back","version":"1.0.0","kind":"workflow","effect":"write","arguments":{"order_id":"A-17"}}');
INSERT INTO "steps" VALUES(11,'66385aad17d3684f3034d','call/authorise','authorise',1.79827560792070627205e+09,2.78949737548828125e-05,'null');
INSERT INTO "steps" VALUES(12,'66385aad17d3684f3034d','call/describe.0','describe',1.79827560792082166672e+09,1.16825103759765625e-05,'{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]}');
INSERT INTO "steps" VALUES(13,'66385aad17d3684f3034d','call/step/0/prepare','prepare',1.79827560792087626454e+09,4.863739013671875e-05,'{"skill":"order","version":"1.0.0","arguments":{"order_id":"A-17"}}');
INSERT INTO "steps" VALUES(14,'66385aad17d3684f3034d','call/step/0/invoke.0','invoke',1.79827560792098426825e+09,3.788471221923828125e-04,'{"value":{"id":"A-17","state":"已发货","scans":[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]}}');
INSERT INTO "steps" VALUES(15,'66385aad17d3684f3034d','call/step/1/prepare','prepare',1.79827560792144465441e+09,1.709461212158203125e-04,'{"skill":"refund","version":"1.0.0","effect":"write","approval":true,"arguments":{"order_id":"A-17"}}');
CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,     
    kind TEXT NOT NULL,              
    user_id TEXT NOT NULL,
    access TEXT NOT NULL,            
    note TEXT NOT NULL,
    parent TEXT,                     
    created DOUBLE PRECISION NOT NULL,
    expires DOUBLE PRECISION
);
INSERT INTO "tokens" VALUES('baff65e92dcb','035935fa02958e29c82e28a915b7f7cb0a9e7d56071a46f698c63175ae8a5970','api','u1','[["call"],["refunds"]]','',NULL,1.79827560858080482482e+09,NULL);
CREATE TABLE uncollected (           
    fingerprint TEXT PRIMARY KEY,    
    run TEXT NOT NULL
);
CREATE TABLE verdicts (
    model TEXT NOT NULL,
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    passed INTEGER NOT NULL,
    PRIMARY KEY (model, skill, version)
);
INSERT INTO "verdicts" VALUES('scripted','order','1.0.0',0);
CREATE TABLE versions (
    skill TEXT NOT NULL,
    version TEXT NOT NULL,
    position INTEGER NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,             
    added DOUBLE PRECISION NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (skill, version)
);
INSERT INTO "versions" VALUES('give_back','1.0.0',0,'014289abe848d9d146c82bf3e0e614a8','released',1.79827560785984635351e+09,'{"id":"give_back","description":"Runs the give_back workflow. It calls order, refund.","version":"1.0.0","kind":"workflow","body":{"steps":[{"kind":"skill","at":"steps.0","skill":"order","output_var":"found"},{"kind":"skill","at":"steps.1","skill":"refund","input":{"order_id":"${found.id}"}}]},"input_schema":{"type":"object","properties":{"order_id":{"type":"string","trim":true}},"required":["order_id"]},"uses":["order","refund"],"origin":{"file":"/shop/skills/give_back.yaml","lines":{"":1,"id":2,"input_schema":3,"input_schema.order_id":4,"input_schema.order_id.type":4,"steps":5,"steps.0":6,"steps.0.skill":6,"steps.0.output_var":6,"steps.1":7,"steps.1.skill":7,"steps.1.input":7,"steps.1.input.order_id":7},"digest":"dfb931225ba74e962549f78d58687599"}}');
INSERT INTO "versions" VALUES('login','1.0.0',0,'e4e25e4b54dba58434500e88896b066a','released',1.79827560786001110076e+09,'{"id":"login","description":"Sign in.","version":"1.0.0","body":{"entry":"login.py:login"},"input_schema":{"type":"object","properties":{"password":{"type":"string","secret":true}},"required":["password"]},"files":{"login.py":"eb37cce44d9401c9f6372a1ac020fefb"},"origin":{"file":"/shop/skills/login.yaml","lines":{"":1,"id":2,"description":3,"input_schema":4,"input_schema.password":5,"input_schema.password.type":5,"input_schema.password.secret":5,"entry":6},"digest":"1e242e3f78f7734dbc5eb4ef60db4359"}}');
INSERT INTO "versions" VALUES('order','1.0.0',0,'f929232bdf8d89e3aa9d6ce3cc3719d6','released',1.79827560786007332798e+09,'{"id":"order","description":"查询订单。","version":"1.0.0","body":{"entry":"shop.py:order"},"input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]},"output_schema":{"type":"object"},"effect":"read","files":{"shop.py":"dae9fa05077145daa511884eb76a4dae"},"origin":{"file":"/shop/skills/shop.py","lines":{"":3},"digest":"dae9fa05077145daa511884eb76a4dae"}}');
INSERT INTO "versions" VALUES('refund','1.0.0',0,'3eee0b20bc2e0c7dc746f164a0d0646d','released',1.79827560786011385915e+09,'{"id":"refund","description":"Refund an order.","version":"1.0.0","body":{"entry":"shop.py:refund"},"input_schema":{"type":"object","properties":{"order_id":{"type":"string"}},"required":["order_id"]},"output_schema":{"type":"string"},"permissions":["refunds"],"approval":true,"files":{"shop.py":"dae9fa05077145daa511884eb76a4dae"},"origin":{"file":"/shop/skills/shop.py","lines":{"":8},"digest":"dae9fa05077145daa511884eb76a4dae"}}');
INSERT INTO "versions" VALUES('login','1.0.1',1,'368f5b936cd2426baa5e4dbca2109d9f','rolled_back',1.79827560786855506899e+09,'{"id":"login","description":"Sign in.","version":"1.0.1","body":{"entry":"login.py:login"},"input_schema":{"type":"object","properties":{"password":{"type":"string","secret":true}},"required":["password"]},"files":{"login.py":"94098f629c9ad1e16630c5267397be5b"},"origin":{"file":"/shop/skills/login.yaml","lines":{"":1,"id":2,"description":3,"input_schema":4,"input_schema.password":5,"input_schema.password.type":5,"input_schema.password.secret":5,"entry":6},"digest":"1e242e3f78f7734dbc5eb4ef60db4359"}}');
INSERT INTO "versions" VALUES('calculate','1.0.0',0,'c417dafcb0dea88b2f9440696da66f14','released',1.79827560830180668829e+09,'{"id":"calculate","description":"Returns the exact value of an arithmetic expression. Use whenever the user asks for a sum, product, percentage, price or other calculation. Not for dates.","version":"1.0.0","body":{"source":"285552bb23c8d5a0b7db765ff0972e2c","entry":"skilldeck.builtin.arithmetic:calculate"},"name":"精确计算","keywords":["calculator","arithmetic","math","plus","minus","times","multiply","divide","percent","tax","计算","等于","加","减","乘以","除以","百分之","税","打折"],"tags":["builtin","math"],"examples":["What is 12.5 times 8?","How much is 15% of 240?","Split 100 dollars three ways","128乘以46等于多少？","399元打八折是多少钱？"],"input_schema":{"type":"object","properties":{"expression":{"type":"string","maxLength":1000,"description":"The user''s numbers with + - * / ^ and brackets: 15% of 80 is 80 * 15%.","trim":true},"decimals":{"type":"integer","minimum":0,"maximum":100,"description":"Decimal places, only when the user asks for rounding: to the cent is 2."}},"required":["expression"]},"output_schema":{"type":"string","description":"The value in decimal digits."},"effect":"read","samples":[{"input":{"expression":"7.35 × 0.18"},"output":"1.323"},{"input":{"expression":"2.675","decimals":2},"output":"2.68"},{"input":{"expression":"9^9^9"},"error":"client"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/calculate.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"keywords.10":7,"keywords.11":7,"keywords.12":7,"keywords.13":7,"keywords.14":7,"keywords.15":7,"keywords.16":7,"keywords.17":7,"keywords.18":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"examples.4":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"effect":11,"input_schema":12,"input_schema.expression":13,"input_schema.expression.type":14,"input_schema.expression.maxLength":15,"input_schema.expression.description":16,"input_schema.decimals":17,"input_schema.decimals.type":18,"input_schema.decimals.minimum":19,"input_schema.decimals.maximum":20,"input_schema.decimals.required":21,"input_schema.decimals.description":22,"output_schema":23,"output_schema.type":23,"output_schema.description":23,"samples":24,"samples.0":25,"samples.0.input":25,"samples.0.input.expression":25,"samples.0.output":26,"samples.1":27,"samples.1.input":27,"samples.1.input.expression":27,"samples.1.input.decimals":27,"samples.1.output":28,"samples.2":29,"samples.2.input":29,"samples.2.input.expression":29,"samples.2.error":30},"digest":"d40a5c800b2f2f6b3c59969bf361f774"}}');
INSERT INTO "versions" VALUES('count_items','1.0.0',0,'00ace8417f53b1e91f135d5ccdfd116b','released',1.79827560830221652981e+09,'{"id":"count_items","description":"Returns how many items a list has and which of them repeat. Use when the user gives a list and asks to count it or find duplicates. Not for adding numbers up: use calculate.","version":"1.0.0","body":{"source":"246ddd0789af0bc8c724ac674415cc37","entry":"skilldeck.builtin.lists:count_items"},"name":"计数与查重","keywords":["count","duplicates","repeated","distinct","unique","list","计数","重复","查重","去重","多少个","列表","名单"],"tags":["builtin","list"],"examples":["How many names are in this list?","Which of these ids appear twice?","这个名单里有多少人？","哪些订单号重复了？"],"input_schema":{"type":"object","properties":{"items":{"type":"array","description":"Every item of the list as given, repeats included."}},"required":["items"]},"output_schema":{"type":"object","properties":{"total":{"type":"integer"},"distinct":{"type":"integer"},"duplicates":{"type":"array","items":{"type":"object"}}},"required":["total","distinct","duplicates"]},"effect":"read","samples":[{"input":{"items":["苹果","pear","苹果"]},"output":{"total":3,"distinct":2,"duplicates":[{"item":"苹果","count":2}]}}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/count_items.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"keywords.10":7,"keywords.11":7,"keywords.12":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"effect":11,"input_schema":12,"input_schema.items":13,"input_schema.items.type":13,"input_schema.items.description":13,"output_schema":14,"output_schema.total":15,"output_schema.total.type":15,"output_schema.distinct":16,"output_schema.distinct.type":16,"output_schema.duplicates":17,"output_schema.duplicates.type":17,"output_schema.duplicates.items":17,"output_schema.duplicates.items.type":17,"samples":18,"samples.0":19,"samples.0.input":19,"samples.0.input.items":19,"samples.0.input.items.0":19,"samples.0.input.items.1":19,"samples.0.input.items.2":19,"samples.0.output":20,"samples.0.output.total":20,"samples.0.output.distinct":20,"samples.0.output.duplicates":20,"samples.0.output.duplicates.0":20,"samples.0.output.duplicates.0.item":20,"samples.0.output.duplicates.0.count":20},"digest":"9c432a1ef06b60c0e8feb5f16fb79cec"}}');
INSERT INTO "versions" VALUES('get_current_date','1.0.0',0,'f8f6333ec925101b86f5404a2401429e','released',1798275608.30236,'{"id":"get_current_date","description":"Returns today''s date as YYYY-MM-DD. Use when the user asks what the date is today. Not for other days: use get_date_offset.","version":"1.0.0","body":{"source":"8448e829a8a294a9da90b7854a1ec266","entry":"skilldeck.builtin.dates:get_current_date"},"name":"今天的日期","keywords":["today","date","今天","今日","日期","几号"],"tags":["builtin","date"],"examples":["What is the date today?","What day is it?","今天是几号？","今天几月几日？"],"input_schema":{"type":"object","properties":{}},"output_schema":{"type":"string","format":"date"},"dependencies":["clock"],"effect":"read","samples":[{}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/get_current_date.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"effect":12,"input_schema":13,"output_schema":14,"output_schema.type":14,"output_schema.format":14,"samples":15,"samples.0":16,"samples.0.input":16},"digest":"bdb7590e48ab8661491ad730b2ac9942"}}');
INSERT INTO "versions" VALUES('get_date_offset','1.0.0',0,'391ef4a0b23df47ace7688c69c10ab28','released',1.79827560830244874952e+09,'{"id":"get_date_offset","description":"Returns the date a number of days after or before today, as YYYY-MM-DD. Use when the user asks for a past or future date, once for each date. Not for working days: use get_working_day_offset.","version":"1.0.0","body":{"source":"8448e829a8a294a9da90b7854a1ec266","entry":"skilldeck.builtin.dates:get_date_offset"},"name":"推算日期","keywords":["date","tomorrow","yesterday","days ago","days from now","weeks","日期","明天","后天","昨天","前天","天后","天前","几号"],"tags":["builtin","date"],"examples":["What is the date in two weeks?","What was the date five days ago?","三天后是几号？","上周的今天是哪天？"],"input_schema":{"type":"object","properties":{"days":{"type":"integer","description":"Days from today, negative for the past: tomorrow is 1, 后天 is 2, a week ago is -7."}},"required":["days"]},"output_schema":{"type":"string","format":"date"},"dependencies":["clock"],"effect":"read","samples":[{"input":{"days":-1}},{"input":{"days":99999999},"error":"client"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/get_date_offset.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"keywords.10":7,"keywords.11":7,"keywords.12":7,"keywords.13":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"effect":12,"input_schema":13,"input_schema.days":14,"input_schema.days.type":15,"input_schema.days.description":16,"output_schema":17,"output_schema.type":17,"output_schema.format":17,"samples":18,"samples.0":19,"samples.0.input":19,"samples.0.input.days":19,"samples.1":20,"samples.1.input":20,"samples.1.input.days":20,"samples.1.error":21},"digest":"f8c207f0d69c66cf5a33107facaabf18"}}');
INSERT INTO "versions" VALUES('get_working_day_offset','1.0.0',0,'123f11551dbe1b6395179e191be8197f','released',1.79827560830255079272e+09,'{"id":"get_working_day_offset","description":"Returns the date a number of working days (business days) away, skipping weekends and holidays. Use when the user says working days or 工作日. Not for plain days: use get_date_offset.","version":"1.0.0","body":{"source":"8448e829a8a294a9da90b7854a1ec266","entry":"skilldeck.builtin.dates:get_working_day_offset"},"name":"推算工作日","keywords":["working days","business days","workday","deadline","工作日","个工作日后","调休","截止日期"],"tags":["builtin","date"],"examples":["What date is five business days from now?","When is the next working day?","十个工作日后是哪天？"],"input_schema":{"type":"object","properties":{"days":{"type":"integer","minimum":-10000,"maximum":10000,"description":"Working days, negative for the past: the next working day is 1."},"start":{"type":"string","format":"date","description":"The date to count from. Leave out for today.","trim":true},"country":{"type":"string","description":"ISO code of the country that the user names: China is CN.","trim":true}},"required":["days"]},"output_schema":{"type":"object","properties":{"date":{"type":"string","format":"date"},"weekday":{"type":"string"},"calendar":{"type":"string"}},"required":["date","weekday","calendar"]},"dependencies":["clock"],"effect":"read","timeout":15.0,"samples":[{"input":{"days":1,"start":"2025-09-26","country":"CN"},"output":{"date":"2025-09-28","weekday":"Sunday","calendar":"CN holidays"}}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/get_working_day_offset.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"effect":12,"timeout":13,"input_schema":14,"input_schema.days":15,"input_schema.days.type":16,"input_schema.days.minimum":17,"input_schema.days.maximum":18,"input_schema.days.description":19,"input_schema.start":20,"input_schema.start.type":20,"input_schema.start.format":20,"input_schema.start.required":20,"input_schema.start.description":20,"input_schema.country":21,"input_schema.country.type":22,"input_schema.country.required":23,"input_schema.country.description":24,"output_schema":25,"output_schema.date":26,"output_schema.date.type":26,"output_schema.date.format":26,"output_schema.weekday":27,"output_schema.weekday.type":27,"output_schema.calendar":28,"output_schema.calendar.type":28,"samples":29,"samples.0":30,"samples.0.input":30,"samples.0.input.days":30,"samples.0.input.start":30,"samples.0.input.country":30,"samples.0.output":31,"samples.0.output.date":31,"samples.0.output.weekday":31,"samples.0.output.calendar":31},"digest":"1661b2a4c0e007aace74043cf099c82a"}}');
INSERT INTO "versions" VALUES('get_working_days_between','1.0.0',0,'d0138eafdaee451bdb00f09df92a49d3','released',1.79827560830271840092e+09,'{"id":"get_working_days_between","description":"Returns how many working days (business days) lie between two dates, both included, and the holidays among them. Use when the user asks how many working days, or whether a day is one. Not for finding a date: use get_working_day_offset.","version":"1.0.0","body":{"source":"8448e829a8a294a9da90b7854a1ec266","entry":"skilldeck.builtin.dates:get_working_days_between"},"name":"统计工作日","keywords":["working days","business days","holiday","between","工作日","多少个工作日","节假日","放假","调休","补班","上班"],"tags":["builtin","date"],"examples":["How many business days are there in March?","Is 4 July a working day?","十月有多少个工作日？","这周六要上班吗？"],"input_schema":{"type":"object","properties":{"start":{"type":"string","format":"date","description":"The first date. Leave out for today.","trim":true},"end":{"type":"string","format":"date","description":"The last date. The same as start to check one day.","trim":true},"country":{"type":"string","description":"ISO code of the country that the user names: China is CN.","trim":true}},"required":["end"]},"output_schema":{"type":"object","properties":{"workdays":{"type":"integer"},"calendar":{"type":"string"},"holidays":{"type":"array","items":{"type":"string"}},"makeup_workdays":{"type":"array","items":{"type":"string"}}},"required":["workdays","calendar"]},"dependencies":["clock"],"effect":"read","timeout":15.0,"samples":[{"input":{"start":"2025-10-11","end":"2025-10-11","country":"CN"},"output":{"workdays":1,"calendar":"CN holidays","makeup_workdays":["2025-10-11"]}}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/get_working_days_between.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":8,"keywords.0":8,"keywords.1":8,"keywords.2":8,"keywords.3":8,"keywords.4":8,"keywords.5":8,"keywords.6":8,"keywords.7":8,"keywords.8":8,"keywords.9":8,"keywords.10":8,"examples":9,"examples.0":9,"examples.1":9,"examples.2":9,"examples.3":9,"tags":10,"tags.0":10,"tags.1":10,"entry":11,"dependencies":12,"dependencies.0":12,"effect":13,"timeout":14,"input_schema":15,"input_schema.start":16,"input_schema.start.type":16,"input_schema.start.format":16,"input_schema.start.required":16,"input_schema.start.description":16,"input_schema.end":17,"input_schema.end.type":17,"input_schema.end.format":17,"input_schema.end.description":17,"input_schema.country":18,"input_schema.country.type":19,"input_schema.country.required":20,"input_schema.country.description":21,"output_schema":22,"output_schema.workdays":23,"output_schema.workdays.type":23,"output_schema.calendar":24,"output_schema.calendar.type":24,"output_schema.holidays":25,"output_schema.holidays.type":25,"output_schema.holidays.items":25,"output_schema.holidays.items.type":25,"output_schema.holidays.required":25,"output_schema.makeup_workdays":26,"output_schema.makeup_workdays.type":26,"output_schema.makeup_workdays.items":26,"output_schema.makeup_workdays.items.type":26,"output_schema.makeup_workdays.required":26,"samples":27,"samples.0":28,"samples.0.input":28,"samples.0.input.start":28,"samples.0.input.end":28,"samples.0.input.country":28,"samples.0.output":29,"samples.0.output.workdays":29,"samples.0.output.calendar":29,"samples.0.output.makeup_workdays":29,"samples.0.output.makeup_workdays.0":29},"digest":"cc54f8684c9ae8eec6ce44471ded5dea"}}');
INSERT INTO "versions" VALUES('list_files','1.0.0',0,'9322e62c3cabdba707906a7654d04b57','released',1.79827560830283284185e+09,'{"id":"list_files","description":"Returns the files and folders in a folder, with sizes. Use when the user asks which files there are, or to find a file''s name. Not for a file''s content: use read_file.","version":"1.0.0","body":{"source":"f576793c0080e972fc18b1d52a923050","entry":"skilldeck.builtin.files:list_files"},"name":"列出文件","keywords":["files","folder","directory","list","find","文件","文件夹","目录","列出","查找文件"],"tags":["builtin","files"],"examples":["Which files are in the reports folder?","Find all the PDF files","这个目录下有哪些文件？","找出所有的图片文件"],"input_schema":{"type":"object","properties":{"folder":{"type":"string","default":".","description":"The folder, only from the user''s words or an earlier result.","trim":true},"pattern":{"type":"string","default":"*","maxLength":200,"description":"Which names to list: PDF files is *.pdf.","trim":true},"recursive":{"type":"boolean","default":false,"description":"True to look in the folders below too."}}},"output_schema":{"type":"object","properties":{"files":{"type":"array","items":{"type":"object"}},"folders":{"type":"array","items":{"type":"string"}},"truncated":{"type":"boolean"}},"required":["files","folders","truncated"]},"dependencies":["files_root"],"permissions":["files.read"],"effect":"read","timeout":15.0,"samples":[{"input":{"folder":".."},"error":"permission"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/list_files.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"permissions":12,"permissions.0":12,"effect":13,"timeout":14,"input_schema":15,"input_schema.folder":16,"input_schema.folder.type":16,"input_schema.folder.default":16,"input_schema.folder.description":16,"input_schema.pattern":17,"input_schema.pattern.type":17,"input_schema.pattern.default":17,"input_schema.pattern.maxLength":17,"input_schema.pattern.description":17,"input_schema.recursive":18,"input_schema.recursive.type":18,"input_schema.recursive.default":18,"input_schema.recursive.description":18,"output_schema":19,"output_schema.files":20,"output_schema.files.type":20,"output_schema.files.items":20,"output_schema.files.items.type":20,"output_schema.folders":21,"output_schema.folders.type":21,"output_schema.folders.items":21,"output_schema.folders.items.type":21,"output_schema.truncated":22,"output_schema.truncated.type":22,"samples":23,"samples.0":24,"samples.0.input":24,"samples.0.input.folder":24,"samples.0.error":25},"digest":"f47479bea6bd82734cd99fd81680aa7b"}}');
INSERT INTO "versions" VALUES('move_file','1.0.0',0,'1504dc5d3ae14644ce34783519144754','released',1.7982756083029439449e+09,'{"id":"move_file","description":"Moves or renames one file, never overwriting another, and returns its new path. Use when the user asks to move, rename or file away a file. Not for copying or deleting.","version":"1.0.0","body":{"source":"f576793c0080e972fc18b1d52a923050","entry":"skilldeck.builtin.files:move_file"},"name":"移动文件","keywords":["move","rename","archive","organise","file","移动","重命名","改名","归档","整理文件"],"tags":["builtin","files"],"examples":["Move report.pdf into the archive folder","Rename draft.txt to final.txt","把发票移到归档文件夹","把这个文件改个名"],"input_schema":{"type":"object","properties":{"source":{"type":"string","description":"The file to move, only from the user''s words or an earlier result.","trim":true},"destination":{"type":"string","description":"Its new path, or a folder ending in /, from the user''s words.","trim":true}},"required":["source","destination"]},"output_schema":{"type":"object","properties":{"source":{"type":"string"},"destination":{"type":"string"}},"required":["source","destination"]},"dependencies":["files_root"],"permissions":["files.write"],"samples":[{"input":{"source":"../outside.txt","destination":"inside.txt"},"error":"permission"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/move_file.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"permissions":12,"permissions.0":12,"effect":13,"input_schema":14,"input_schema.source":15,"input_schema.source.type":15,"input_schema.source.description":15,"input_schema.destination":16,"input_schema.destination.type":16,"input_schema.destination.description":16,"output_schema":17,"output_schema.source":18,"output_schema.source.type":18,"output_schema.destination":19,"output_schema.destination.type":19,"samples":20,"samples.0":21,"samples.0.input":21,"samples.0.input.source":21,"samples.0.input.destination":21,"samples.0.error":22},"digest":"50157db75d6780fa2ee58c88e929172f"}}');
INSERT INTO "versions" VALUES('query_sqlite','1.0.0',0,'bff7810fb98fc83073c7530d94466745','released',1.79827560830304789538e+09,'{"id":"query_sqlite","description":"Returns the rows of one SELECT on a SQLite file. Use when the user asks about the data in a database. To learn the tables, select sql from sqlite_master first. Not for spreadsheets or for changing data.","version":"1.0.0","body":{"source":"37ae6cd7f8324a24d712a1592fece269","entry":"skilldeck.builtin.database:query_sqlite"},"name":"查询数据库","keywords":["sqlite","sql","database","db","query","select","table","数据库","查询","数据表","记录"],"tags":["builtin","files"],"examples":["How many orders are in shop.db?","Which tables does app.sqlite have?","查询数据库里销售额最高的客户","数据库里有哪些表？"],"input_schema":{"type":"object","properties":{"path":{"type":"string","description":"The database file, only from the user''s words or an earlier result.","trim":true},"sql":{"type":"string","maxLength":20000,"description":"One SELECT statement in SQLite''s dialect.","trim":true}},"required":["path","sql"]},"output_schema":{"type":"object","properties":{"columns":{"type":"array","items":{"type":"string"}},"rows":{"type":"array","items":{"type":"array"}},"truncated":{"type":"boolean"}},"required":["columns","rows","truncated"]},"dependencies":["files_root"],"permissions":["db.read"],"effect":"read","timeout":12.0,"samples":[{"input":{"path":".skilldeck/deck.db","sql":"SELECT 1"},"error":"permission"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/query_sqlite.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"keywords.10":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"permissions":12,"permissions.0":12,"effect":13,"timeout":14,"input_schema":15,"input_schema.path":16,"input_schema.path.type":16,"input_schema.path.description":16,"input_schema.sql":17,"input_schema.sql.type":17,"input_schema.sql.maxLength":17,"input_schema.sql.description":17,"output_schema":18,"output_schema.columns":19,"output_schema.columns.type":19,"output_schema.columns.items":19,"output_schema.columns.items.type":19,"output_schema.rows":20,"output_schema.rows.type":20,"output_schema.rows.items":20,"output_schema.rows.items.type":20,"output_schema.truncated":21,"output_schema.truncated.type":21,"samples":22,"samples.0":23,"samples.0.input":23,"samples.0.input.path":23,"samples.0.input.sql":23,"samples.0.error":24},"digest":"7e28cccfba6920a44ad08e3b7ce83829"}}');
INSERT INTO "versions" VALUES('read_file','1.0.0',0,'be51b09ee08f8fc38d77d5dbf544154b','released',1.79827560830313825605e+09,'{"id":"read_file","description":"Returns the text of a file. Use when the user asks what a text file says. Not for Excel or CSV: use read_spreadsheet.","version":"1.0.0","body":{"source":"f576793c0080e972fc18b1d52a923050","entry":"skilldeck.builtin.files:read_file"},"name":"读取文件","keywords":["read","open","file","text","content","txt","读取","打开","文件","内容","文本"],"tags":["builtin","files"],"examples":["What does notes.txt say?","Summarise README.md","读一下会议记录.txt","这个文件里写了什么？"],"input_schema":{"type":"object","properties":{"path":{"type":"string","description":"The file''s name, only from the user''s words or an earlier result.","trim":true},"offset":{"type":"integer","minimum":0,"default":0,"description":"Characters to skip: the next_offset of an earlier result, else 0."},"encoding":{"type":"string","description":"Only for a file that is not UTF-8, such as gb18030.","trim":true}},"required":["path"]},"output_schema":{"type":"object","properties":{"text":{"type":"string"},"next_offset":{"type":"integer"}},"required":["text"]},"dependencies":["files_root"],"permissions":["files.read"],"effect":"read","samples":[{"input":{"path":".env"},"error":"permission"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/read_file.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"keywords.10":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"permissions":12,"permissions.0":12,"effect":13,"input_schema":14,"input_schema.path":15,"input_schema.path.type":15,"input_schema.path.description":15,"input_schema.offset":16,"input_schema.offset.type":17,"input_schema.offset.minimum":18,"input_schema.offset.default":19,"input_schema.offset.description":20,"input_schema.encoding":21,"input_schema.encoding.type":21,"input_schema.encoding.required":21,"input_schema.encoding.description":21,"output_schema":22,"output_schema.text":23,"output_schema.text.type":23,"output_schema.next_offset":24,"output_schema.next_offset.type":24,"output_schema.next_offset.required":24,"samples":25,"samples.0":26,"samples.0.input":26,"samples.0.input.path":26,"samples.0.error":27},"digest":"eadfdcb812eadd0a20bbfe5f2228403c"}}');
INSERT INTO "versions" VALUES('read_spreadsheet','1.0.0',0,'41234f7f131bbe1d3204e15a35681a99','released',1.79827560830323791504e+09,'{"id":"read_spreadsheet","description":"Returns a column, a range of cells or the whole table of an Excel or CSV file. Use whenever the user asks what a spreadsheet holds. Not for text files: use read_file.","version":"1.0.0","body":{"source":"30fd757b8642d9ab4a93308c9af6b0ce","entry":"skilldeck.builtin.spreadsheets:read_spreadsheet"},"name":"读取表格","keywords":["spreadsheet","excel","xlsx","csv","column","cell","row","sheet","表格","电子表格","工作表","列","单元格","第几列"],"tags":["builtin","files"],"examples":["What is in the third column of sales.xlsx?","Show cells B2 to D10 of data.csv","读取销售表的第三列","表格里金额那一列有哪些值？"],"input_schema":{"type":"object","properties":{"path":{"type":"string","description":"The file''s name, only from the user''s words or an earlier result.","trim":true},"column":{"type":["integer","string"],"description":"A column''s number from 1, letter or header: the third column is 3.","trim":true},"cells":{"type":"string","description":"A range such as B2:D10, in place of column.","trim":true},"sheet":{"type":"string","maxLength":100,"description":"The sheet''s name. Leave out for the first.","trim":true},"header_row":{"type":"integer","minimum":0,"description":"Row number of the headers, 0 for none. Leave out to have it found."},"encoding":{"type":"string","description":"Only for a CSV file that is not UTF-8, such as gb18030.","trim":true}},"required":["path"]},"output_schema":{"type":"object","properties":{"header":{"type":["string","number","boolean","null"]},"values":{"type":"array"},"headers":{"type":"array"},"rows":{"type":"array","items":{"type":"array"}},"count":{"type":"integer"}},"required":["count"]},"dependencies":["files_root"],"permissions":["files.read"],"effect":"read","timeout":30.0,"samples":[{"input":{"path":"../outside.xlsx","column":3},"error":"permission"}],"pack":{"id":"builtin"},"origin":{"file":"/site-packages/skilldeck/builtin/read_spreadsheet.yaml","lines":{"":1,"id":2,"name":3,"description":4,"keywords":7,"keywords.0":7,"keywords.1":7,"keywords.2":7,"keywords.3":7,"keywords.4":7,"keywords.5":7,"keywords.6":7,"keywords.7":7,"keywords.8":7,"keywords.9":7,"keywords.10":7,"keywords.11":7,"keywords.12":7,"keywords.13":7,"examples":8,"examples.0":8,"examples.1":8,"examples.2":8,"examples.3":8,"tags":9,"tags.0":9,"tags.1":9,"entry":10,"dependencies":11,"dependencies.0":11,"permissions":12,"permissions.0":12,"effect":13,"timeout":14,"input_schema":15,"input_schema.path":16,"input_schema.path.type":16,"input_schema.path.description":16,"input_schema.column":17,"input_schema.column.type":18,"input_schema.column.type.0":18,"input_schema.column.type.1":18,"input_schema.column.required":19,"input_schema.column.description":20,"input_schema.cells":21,"input_schema.cells.type":21,"input_schema.cells.required":21,"input_schema.cells.description":21,"input_schema.sheet":22,"input_schema.sheet.type":22,"input_schema.sheet.maxLength":22,"input_schema.sheet.required":22,"input_schema.sheet.description":22,"input_schema.header_row":23,"input_schema.header_row.type":24,"input_schema.header_row.minimum":25,"input_schema.header_row.required":26,"input_schema.header_row.description":27,"input_schema.encoding":28,"input_schema.encoding.type":28,"input_schema.encoding.required":28,"input_schema.encoding.description":28,"output_schema":29,"output_schema.header":30,"output_schema.header.type":30,"output_schema.header.type.0":30,"output_schema.header.type.1":30,"output_schema.header.type.2":30,"output_schema.header.type.3":30,"output_schema.header.required":30,"output_schema.values":31,"output_schema.values.type":31,"output_schema.values.required":31,"output_schema.headers":32,"output_schema.headers.type":32,"output_schema.headers.required":32,"output_schema.rows":33,"output_schema.rows.type":33,"output_schema.rows.items":33,"output_schema.rows.items.type":33,"output_schema.rows.required":33,"output_schema.count":34,"output_schema.count.type":34,"samples":35,"samples.0":36,"samples.0.input":36,"samples.0.input.path":36,"samples.0.input.column":36,"samples.0.error":37},"digest":"b566264d200b69742b84f90ef561aa29"}}');
CREATE TABLE writes (
    run TEXT NOT NULL,
    key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,       
    state TEXT NOT NULL,             
    PRIMARY KEY (run, key)
);
INSERT INTO "writes" VALUES('66385aad0be93080110e3','turn/0/call/1/invoke.0','f3eacb0602b705964fb4c60d5c58afc7','settled');
CREATE INDEX cases_by_question ON cases (question);
CREATE INDEX skills_by_revision ON skills (revision);
CREATE INDEX runs_by_user ON runs (user_id, id);
CREATE INDEX runs_by_session ON runs (session_id, id) WHERE session_id IS NOT NULL;
CREATE INDEX runs_not_done ON runs (status, id) WHERE status <> 'done';
CREATE INDEX writes_in_doubt ON writes (fingerprint) WHERE state <> 'settled';
CREATE INDEX exchanges_by_scope ON exchanges (scope, seq);
CREATE INDEX results_by_run ON results (run);
CREATE INDEX idempotency_by_age ON idempotency (created);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('audit',19);
INSERT INTO "sqlite_sequence" VALUES('steps',15);
INSERT INTO "sqlite_sequence" VALUES('exchanges',1);
COMMIT;
